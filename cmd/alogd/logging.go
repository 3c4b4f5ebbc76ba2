package main

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/alogd/alogd/internal/logfile"
	"github.com/alogd/alogd/internal/units"
)

// loggingSettings say where alogd's own messages go. The keys are jfilebeat's.
type loggingSettings struct {
	Level logLevel `yaml:"level"`
	// ToFiles, if it is not set, is whether Files names a folder or a file.
	ToFiles *bool `yaml:"to_files"`
	Files   struct {
		Path      string     `yaml:"path"`
		Name      string     `yaml:"name"`
		MaxSize   units.Size `yaml:"max_size"`
		KeepFiles int        `yaml:"keepfiles"`
	} `yaml:"files"`
	// fileName stands in for Files.Name.
	fileName string
}

func defaultLogging() loggingSettings {
	l := loggingSettings{fileName: "alogd.log"}
	l.Files.MaxSize, l.Files.KeepFiles = 10*units.MiB, 7
	return l
}

func (l loggingSettings) open() (log *slog.Logger, closeLog func() error, err error) {
	options := &slog.HandlerOptions{Level: slog.Level(l.Level)}
	toFiles := l.Files.Path != "" || l.Files.Name != ""
	if l.ToFiles != nil {
		toFiles = *l.ToFiles
	}
	if !toFiles {
		return slog.New(slog.NewTextHandler(os.Stderr, options)), func() error { return nil }, nil
	}
	path := filepath.Join(l.Files.Path, cmp.Or(l.Files.Name, l.fileName))
	file, err := logfile.Open(path, int64(l.Files.MaxSize), l.Files.KeepFiles, os.Stderr)
	if err != nil {
		return nil, nil, fmt.Errorf("open the log: %w: change logging.files, or set logging.to_files to false", err)
	}
	fmt.Fprintln(os.Stderr, "alogd: logging to", path)
	return slog.New(slog.NewTextHandler(file, options)), func() error { return nil }, nil
}

type logLevel slog.Level

// UnmarshalText also takes log4j's names, as jfilebeat does.
func (l *logLevel) UnmarshalText(name []byte) error {
	level, known := map[string]slog.Level{
		"all": slog.LevelDebug, "trace": slog.LevelDebug, "debug": slog.LevelDebug, "info": slog.LevelInfo,
		"warn": slog.LevelWarn, "warning": slog.LevelWarn, "error": slog.LevelError, "fatal": slog.LevelError, "off": math.MaxInt,
	}[strings.ToLower(string(name))]
	if !known {
		return fmt.Errorf("%q is no level: use debug, info, warn, error or off", name)
	}
	*l = logLevel(level)
	return nil
}

package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/alogd/alogd/internal/datadir"
	"github.com/alogd/alogd/internal/pipeline"
	"github.com/alogd/alogd/sink"
	"github.com/alogd/alogd/source/nginxlog"
)

// importName names both the command's part of the data folder and its input.
const importName = "import"

func importCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE...",
		Short: "Load nginx access logs, with their own times",
		Long: "Load nginx access logs, with their own times: JSON lines or the combined format, plain or gzip; - is standard input.\n\n" +
			"A line gives the same event id each time, so the store and Elasticsearch keep it once however often it is imported.",
		Example: "  alogd import /var/log/nginx/access.log*\n" +
			"  zstd -dc old.log.zst | alogd import - --to http://127.0.0.1:9200",
	}
	line := newCommandLine(cmd)
	line.addTo()
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if len(paths) == 0 {
			return errors.New("there is nothing to import: name access logs, or - for standard input")
		}
		s, err := line.load()
		if err != nil {
			return err
		}
		return afterOtherImports(cmd.Context(), s, func(p *process) error { return p.importLogs(cmd.Context(), paths) })
	}
	return cmd
}

// afterOtherImports is withProcess, once no other import uses the data folder. One import already uses every core.
func afterOtherImports(ctx context.Context, s *settings, use func(*process) error) error {
	for waited := false; ; waited = true {
		if err := withProcess(ctx, s, importName, use); !errors.Is(err, datadir.ErrHeld) {
			return err
		}
		if !waited {
			fmt.Fprintf(os.Stderr, "another import is using %s; waiting for it to end\n", s.Data)
		}
		select {
		case <-time.After(200 * time.Millisecond):
		case <-ctx.Done():
			return errors.New("interrupted before anything was imported")
		}
	}
}

func (p *process) importLogs(ctx context.Context, paths []string) error {
	limits := p.settings.Limits
	logs := nginxlog.New(paths, nginxlog.Options{Parser: p.parser, Stdin: os.Stdin, MaxLine: limits.Line, MaxDepth: limits.JSONDepth}, p.log)
	if err := p.pipeline.AddInput(pipeline.Input{Name: importName, Source: logs, Replayable: true}); err != nil {
		return err
	}
	before, start := p.pipeline.Ledger(), time.Now()
	stopBar := func() {}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		stopBar = keepDrawing(os.Stderr, func() string { return progressBar(logs.Progress(), time.Since(start), p.pipeline.Ledger()) })
	}
	err := p.runToEnd(ctx)
	stopBar()
	fmt.Fprint(os.Stderr, importSummary(before, p.pipeline.Ledger(), p.outputs, time.Since(start)))
	return errors.Join(logs.Err(), err)
}

// keepDrawing leaves the cursor at the start of the line, so that a log message takes the bar's place.
func keepDrawing(terminal io.Writer, render func() string) (stop func()) {
	const clearLine = "\x1b[K"
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		for tick := time.Tick(200 * time.Millisecond); ; {
			fmt.Fprint(terminal, render(), clearLine, "\r")
			select {
			case <-tick:
			case <-stopped:
				fmt.Fprint(terminal, clearLine)
				return
			}
		}
	})
	return func() { close(stopped); drawing.Wait() }
}

func progressBar(done nginxlog.Progress, elapsed time.Duration, ledger pipeline.Ledger) string {
	const width = 20
	bar, pace := "", humanize.Comma(int64(float64(done.Lines)/max(elapsed.Seconds(), 0.001)))+"/s"
	if done.TotalBytes > 0 {
		share := min(float64(done.Bytes)/float64(done.TotalBytes), 1) // a live log grows
		bar = fmt.Sprintf("[%-*s] %3d%%  ", width, strings.Repeat("=", int(share*width)), int(share*100))
		if share > 0 {
			pace += fmt.Sprintf("  %s left", time.Duration(float64(elapsed)*(1-share)/share).Round(time.Second))
		}
	}
	if at := slices.IndexFunc(ledger.Outputs, func(o pipeline.OutputLedger) bool { return o.Failing }); at >= 0 {
		pace = fmt.Sprintf("waiting for %.16s", ledger.Outputs[at].Name)
	}
	return fmt.Sprintf("%s%s lines  %s", bar, humanize.Comma(done.Lines), pace)
}

// importSummary counts what happened between two ledgers, in one line for each output.
func importSummary(before, after pipeline.Ledger, outputs []pipeline.Output, took time.Duration) string {
	in := slices.IndexFunc(after.Inputs, func(i pipeline.InputLedger) bool { return i.Name == importName })
	unreadable, filtered := after.Inputs[in].Dead-before.Inputs[in].Dead, after.Inputs[in].Filtered-before.Inputs[in].Filtered
	unmatched := after.Inputs[in].Unmatched - before.Inputs[in].Unmatched
	var text strings.Builder
	anyRejected := false
	for _, output := range outputs {
		at := slices.IndexFunc(after.Outputs, func(o pipeline.OutputLedger) bool { return o.Name == output.Name })
		was, is := before.Outputs[at], after.Outputs[at]
		duplicates, rejected := is.Repeats-was.Repeats, unreadable+is.Dead-was.Dead
		anyRejected = anyRejected || rejected > 0
		fmt.Fprintf(&text, "%s: %d imported, %d duplicate, %d rejected", output.Name, max(is.Delivered-was.Delivered-duplicates, 0), duplicates, rejected)
		if filtered > 0 {
			fmt.Fprintf(&text, ", %d filtered out", filtered)
		}
		fmt.Fprintf(&text, " in %s", took.Round(10*time.Millisecond))
		if _, knowsIDs := output.Sink.(sink.Deduplicator); !knowsIDs {
			text.WriteString(" (this output does not detect duplicates)")
		}
		text.WriteByte('\n')
	}
	if unmatched > 0 {
		fmt.Fprintf(&text, "%d matched no route and are kept: add one, then run alogd replay\n", unmatched)
	}
	if anyRejected {
		text.WriteString("alogd replay --list shows where each rejected line is, and why\n")
	}
	return text.String()
}

// Command alogd collects browser beacons and log lines, and delivers them without loss.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// After the first signal has begun a clean shutdown, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := rootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "alogd:", err)
		os.Exit(1)
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:     "alogd",
		Short:   "Collect browser beacons and log lines, and deliver them without loss",
		Long:    "Collect browser beacons and log lines, and deliver them without loss.\n\nEach flag has a variable: --access-log is ALOGD_ACCESS_LOG. A flag beats its variable, and both beat --config.",
		Version: version(),

		SilenceUsage: true, SilenceErrors: true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return flagsFromEnvironment(cmd.Flags()) },
	}
	root.AddCommand(
		serveCommand(), indexCommand(), shipCommand(), importCommand(),
		routeCommand(), curateCommand(), statusCommand(), replayCommand(), checkCommand(),
		backupCommand(), restoreCommand(), exportCommand(), generateCommand(),
	)
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

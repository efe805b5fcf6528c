// Bench measures rankd beside Redis and Valkey. It starts each on loopback,
// loads the same board, drives them in turn with the same client, and prints a
// Markdown report to stdout and its progress to stderr.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/redis/go-redis/v9/logging"
)

func main() {
	log.SetFlags(log.Ltime)
	// The client would log every refused dial while a server starts.
	logging.Disable()

	opts, err := parseOptions(os.Args[1:], os.Stderr)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err == nil {
		err = run(opts)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(opts options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	err := runSuites(ctx, opts, os.Stdout)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

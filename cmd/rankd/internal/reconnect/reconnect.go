// Package reconnect keeps a subcommand that follows a server connected to one of its nodes.
package reconnect

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rights"
)

// SetupError is a fault that waiting does not cure, such as a wrong password.
type SetupError struct{ Err error }

func (e SetupError) Error() string { return e.Err.Error() }
func (e SetupError) Unwrap() error { return e.Err }

// Explain names the server in an error. It makes a SetupError of a refused login or certificate, and of a reply that starts with one of refusals.
func Explain(client *redis.Client, err error, refusals ...string) error {
	if err == nil {
		return nil
	}
	named := fmt.Errorf("rankd at %s: %w", client.Options().Addr, err)
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if _, isPlain := errors.AsType[tls.RecordHeaderError](err); isUntrusted || isPlain {
		return SetupError{named}
	}
	for _, refusal := range append(refusals, "NOAUTH", "WRONGPASS", "AUTH", "unknown command", "unknown subcommand") {
		if redis.HasErrorPrefix(err, refusal) {
			return SetupError{named}
		}
	}
	return named
}

// Run calls follow again after each failure, with a client of the next node, and returns nil when ctx ends.
// It gives up when the user lacks a right, and on a SetupError that comes before follow has made any progress.
// Later, such a fault may be someone's change that is about to be undone.
func Run(ctx context.Context, nodes []*redis.Options, log *slog.Logger, follow func(*redis.Client) (progressed bool, err error)) error {
	const leastBackOff, mostBackOff = 100 * time.Millisecond, 5 * time.Second
	hasProgressed := false
	for attempt, backOff := 0, leastBackOff; ; attempt, backOff = attempt+1, min(2*backOff, mostBackOff) {
		client := rights.NewClient(new(*nodes[attempt%len(nodes)]))
		closeClient := func() { _ = client.Close() } // A second Close only returns an error.
		stop := context.AfterFunc(ctx, closeClient)  // Otherwise go-redis would end a wait only at its deadline.
		progressed, err := follow(client)
		stop()
		closeClient()
		if progressed {
			hasProgressed, backOff = true, leastBackOff
		}
		if _, isSetup := errors.AsType[SetupError](err); isSetup && !hasProgressed || rights.IsRefusal(err) {
			return err
		}
		if ctx.Err() == nil {
			log.Warn("stopped, and will try again", "error", err, "pause", backOff)
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(backOff):
		}
	}
}

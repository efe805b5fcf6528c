package rdbload

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/redis/go-redis/v9"

	"rankd/cmd/rankd/internal/rights"
)

// SpreadError says that a transaction did nothing, because one of its keys is a spread board.
type SpreadError struct {
	Key   []byte
	reply error
}

func (e *SpreadError) Unwrap() error { return e.reply }

func (e *SpreadError) Error() string {
	return fmt.Sprintf("the key %q is a spread board in rankd, which this import cannot write; delete it first, or leave it out with --exclude", e.Key)
}

// ExplainSpread turns rankd's refusal of a spread board into a SpreadError, and returns any other error as it is.
// The refusal names no key, so each key gets a transaction of its own that only reads.
func ExplainSpread(ctx context.Context, client rights.Pipeliner, writes []Write, err error) error {
	if !redis.HasErrorPrefix(err, "SPREAD") {
		return err
	}
	writes = slices.CompactFunc(slices.Clone(writes), func(a, b Write) bool { return bytes.Equal(a.Key, b.Key) })
	pipeline, probes := client.Pipeline(), make([]*Transaction, len(writes))
	for i, write := range writes {
		probes[i] = Queue(ctx, pipeline, 0, []Write{{Key: write.Key, Args: Command("EXISTS", write.Key)}})
	}
	_, _ = pipeline.Exec(ctx) // Each reply carries its own error.
	for i, probe := range probes {
		if redis.HasErrorPrefix(probe.Err(), "SPREAD") {
			return &SpreadError{writes[i].Key, err}
		}
	}
	return err
}

// SkipExisting is for the writes of a load that replaces no key. It judges those that would give a value
// the board's name as having found the name taken, and returns the others.
func (e *SpreadError) SkipExisting(writes []Write) (others []Write, err error) {
	for _, write := range writes {
		name := string(write.Args[0])
		if !bytes.Equal(write.Key, e.Key) || name != "SET" && name != "RENAMENX" {
			others = append(others, write)
		} else if err := write.Judge(false, nil); err != nil {
			return nil, err
		}
	}
	if len(others) == len(writes) {
		return nil, e
	}
	return others, nil
}

package rdbload

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"rankd/engine/resp"
)

// A transaction holds up rankd's other clients, so a batch is full after a few milliseconds' work.
const batchWrites, batchBytes = 4000, 512 << 10

// Write is one command for rankd.
type Write struct {
	DB   int
	Key  []byte // the key that an error names, which has the slot of the write
	Args [][]byte
	// Offset is where the write's command or transaction ends in the source's stream. It is 0 for any other write.
	Offset int64
	// Judge, unless nil, gets the reply and decides whether it is an error. hadEffect is false for 0 and for null.
	Judge func(hadEffect bool, err error) error
}

// Command makes the arguments of a command.
func Command(name string, args ...[]byte) [][]byte {
	return append(append(make([][]byte, 0, 1+len(args)), []byte(name)), args...)
}

// Batch collects the writes of one transaction.
type Batch struct {
	Writes    []Write
	sizeBytes int
}

// Add appends a write.
func (b *Batch) Add(write Write) {
	b.Writes = append(b.Writes, write)
	b.sizeBytes += resp.ArgsBytes(write.Args)
}

// SizeBytes returns the size of all arguments.
func (b *Batch) SizeBytes() int { return b.sizeBytes }

// IsFull reports whether the batch should be sent.
func (b *Batch) IsFull() bool { return len(b.Writes) >= batchWrites || b.sizeBytes >= batchBytes }

// Take empties the batch and returns its writes.
func (b *Batch) Take() []Write {
	writes := b.Writes
	*b = Batch{}
	return writes
}

// WriteError is rankd's error for one write.
type WriteError struct {
	Write Write
	Err   error
	// OthersApplied says that the rest of the transaction took effect.
	OthersApplied bool
}

func (e *WriteError) Unwrap() error { return e.Err }

func (e *WriteError) Error() string {
	return fmt.Sprintf("rankd refuses %s for the key %q in database %d: %v", e.Write.Args[0], e.Write.Key, e.Write.DB, e.Err)
}

// Transaction is a list of writes in a pipeline.
type Transaction struct {
	writes []Write // includes the SELECTs
	queued []*redis.Cmd
	exec   *redis.Cmd
}

// Queue adds writes to a pipeline as one transaction. The connection is in homeDB before and after it.
func Queue(ctx context.Context, pipeline redis.Pipeliner, homeDB int, writes []Write) *Transaction {
	t, db := new(Transaction), homeDB
	queue := func(write Write) {
		args := make([]any, len(write.Args))
		args[0] = string(write.Args[0]) // go-redis looks at the name, and would format a slice of bytes slowly.
		for i := 1; i < len(args); i++ {
			args[i] = write.Args[i]
		}
		t.writes, t.queued = append(t.writes, write), append(t.queued, pipeline.Do(ctx, args...))
	}
	selectDB := func(wanted int, key []byte) {
		if wanted != db {
			db = wanted
			queue(Write{DB: db, Key: key, Args: Command("SELECT", Decimal(int64(db)))})
		}
	}
	pipeline.Do(ctx, "MULTI")
	for _, write := range writes {
		selectDB(write.DB, write.Key)
		queue(write)
	}
	selectDB(homeDB, nil)
	t.exec = pipeline.Do(ctx, "EXEC")
	return t
}

// Err returns the transaction's first error, once the pipeline has run. It is redis.Nil if a watched key had changed.
func (t *Transaction) Err() error {
	replies, err := t.exec.Slice()
	if redis.HasErrorPrefix(err, "EXECABORT") {
		for i, queued := range t.queued {
			if queued.Err() != nil {
				return &WriteError{Write: t.writes[i], Err: queued.Err()}
			}
		}
	}
	if err != nil {
		return err
	}
	if len(replies) != len(t.writes) {
		return errors.New("the reply to EXEC is malformed")
	}
	for i, reply := range replies {
		write := t.writes[i]
		err, _ := reply.(error)
		if write.Judge != nil {
			err = write.Judge(reply != nil && reply != int64(0), err)
		}
		if err != nil {
			return &WriteError{Write: write, Err: err, OthersApplied: true}
		}
	}
	return nil
}

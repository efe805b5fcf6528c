package wal_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"rankd/wal"
)

// An entry is synced by the time that StoreLog returns, and is there when the log is opened again.
func Example() {
	options := wal.Options{FS: vfs.NewMem()} // Without FS the log is on the real disk.
	store, err := wal.Open("log", options)
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(store.StoreLog(&raft.Log{Index: 1, Term: 1, Data: []byte("first")}), store.Close()); err != nil {
		log.Fatal(err)
	}

	store, err = wal.Open("log", options)
	if err != nil {
		log.Fatal(err)
	}
	var entry raft.Log
	if err := errors.Join(store.GetLog(1, &entry), store.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("entry %d holds %q\n", entry.Index, entry.Data)
	// Output: entry 1 holds "first"
}

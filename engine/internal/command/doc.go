// Package command holds the engine's commands: their declarations and their handlers.
//
// The files of one family share a prefix, such as zset_ or hash_, and the family's
// table is in its _table.go file. A small family has one file for both. A new command
// is a [Handler] and a row in its family's table. The row declares everything else
// that the engine has to know, so no code compares the names of commands.
//
// A handler sees the data through a [Context]. It knows nothing of the log, of locks
// or of clients.
package command

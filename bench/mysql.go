package main

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/go-sql-driver/mysql"
)

const databaseName = "game"

// A database is a running mysqld.
type database struct {
	*server
	pool       *sql.DB
	bufferPool string
}

// findMySQL refuses MariaDB, which installs itself as mysqld too but sets up its folder in another way.
func findMySQL(ctx context.Context) (program, error) {
	p, err := findProgram(ctx, "MySQL", "mysqld")
	if err == nil && strings.Contains(p.version, "MariaDB") {
		return program{}, errors.New("the mysqld on PATH is MariaDB")
	}
	return p, err
}

// startDatabase keeps MySQL's other settings at their defaults, under which each commit syncs the redo log and the binary log.
func startDatabase(ctx context.Context, p program, workDir string, bufferPool string) (*database, error) {
	account, errAccount := user.Current()
	workDir, errDir := filepath.Abs(workDir) // MySQL would look for a relative path in its own installation.
	s, err := newServer(p, workDir)
	if err := cmp.Or(errAccount, errDir, err); err != nil {
		return nil, err
	}
	flags := []string{"--no-defaults", "--user=" + account.Username, "--datadir=" + s.dataDir}
	setup, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	if output, err := childCommand(setup, p.path, append(flags, "--initialize-insecure")...).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initialize MySQL: %w: %s", err, output)
	}
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr = "root", "tcp", s.address()
	// Without interpolation, each query would take three round trips.
	config.InterpolateParams, config.ReadTimeout, config.Logger = true, replyTimeout, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	// The socket's path is relative to the data folder, because a full path may be too long for a socket.
	if err := s.launchWith(ctx, append(flags, "--bind-address="+loopback, "--port="+s.port, "--socket=socket", "--mysqlx=OFF", "--innodb-buffer-pool-size="+bufferPool)); err != nil {
		return nil, err
	}
	d := &database{s, sql.OpenDB(connector), bufferPool}
	err = d.poll(ctx, startTimeout, func() error { return d.pool.PingContext(ctx) })
	if err == nil {
		_, err = d.pool.ExecContext(ctx, "CREATE DATABASE "+databaseName)
	}
	if err != nil {
		defer d.discard()
		return nil, d.explain(err)
	}
	return d, nil
}

func (d *database) dsn() string { return "root@tcp(" + d.address() + ")/" + databaseName }

func (d *database) discard() {
	_ = d.pool.Close()
	d.server.discard()
}

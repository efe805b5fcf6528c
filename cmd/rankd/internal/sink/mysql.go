package sink

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"github.com/go-sql-driver/mysql"
)

// mysqlTable is a Target that keeps a table equal to the boards.
//
// Two things fence off a second sink. The connection that writes holds a named lock, so a second sink learns at
// once that it must not start. Such a lock does not reach across a proxy's servers, so each transaction
// also raises a counter beside the cursor, and fails unless that counter is what this sink left.
type mysqlTable struct {
	config *mysql.Config
	name   string
	log    *slog.Logger

	pool     *sql.DB
	conn     *sql.Conn
	position string
	writes   int64
}

// The table's name leaves room for the suffix of the cursor's table in MySQL's limit of 64.
var tableName = regexp.MustCompile(`^\w{1,57}$`)

// NewMySQL returns a Target for MySQL or MariaDB. It does not connect yet.
func NewMySQL(dsn, table string, log *slog.Logger) (Target, error) {
	config, err := mysql.ParseDSN(dsn)
	if err != nil || config.DBName == "" { // The error is not shown, because it could contain the password.
		return nil, errors.New("--dsn must have the form user:password@tcp(host:3306)/database")
	}
	if !tableName.MatchString(table) {
		return nil, errors.New("--table must be 1 to 57 letters, digits and underscores")
	}
	// Without interpolation, each statement would take three round trips. The packet size is the server's own.
	config.InterpolateParams, config.MaxAllowedPacket, config.Logger = true, 0, &mysql.NopLogger{}
	if config.Timeout == 0 {
		config.Timeout = 10 * time.Second
	}
	return &mysqlTable{config: config, name: table, log: log}, nil
}

var errFenced = errors.New("another sink is writing to this table")

// These numbers are MySQL's errors for a wrong user, password, database or privilege.
var mysqlSetupErrors = []uint16{1044, 1045, 1049, 1142, 1698}

func (m *mysqlTable) explain(err error) error {
	if err == nil {
		return nil
	}
	named := fmt.Errorf("the table %s at %s: %w", m.name, m.config.Addr, err)
	refusal, isRefusal := errors.AsType[*mysql.MySQLError](err)
	const unknownColumn = 1054
	if isRefusal && refusal.Number == unknownColumn {
		return setupError(fmt.Errorf("%w; it is not a sink's table, so choose another --table", named))
	}
	if errors.Is(err, errFenced) || isRefusal && slices.Contains(mysqlSetupErrors, refusal.Number) {
		return setupError(named)
	}
	return named
}

func (m *mysqlTable) Open(ctx context.Context) (position string, err error) {
	connector, err := mysql.NewConnector(m.config)
	if err != nil {
		return "", setupError(m.explain(err))
	}
	m.pool = sql.OpenDB(connector)
	m.conn, err = m.pool.Conn(ctx)
	if err == nil {
		err = m.lock(ctx)
	}
	if err == nil {
		err = m.createTables(ctx)
	}
	if err == nil {
		// This read waits for a transaction that a former connection has left open.
		err = m.conn.QueryRowContext(ctx, "SELECT position, writes FROM `"+m.name+"_cursor` WHERE id = 1 FOR UPDATE").Scan(&m.position, &m.writes)
	}
	return m.position, m.explain(err)
}

// lock waits a little, because the server may not have noticed yet that a former sink is gone.
func (m *mysqlTable) lock(ctx context.Context) error {
	// The timeout frees the lock of a sink that has vanished without closing its connection.
	if _, err := m.conn.ExecContext(ctx, "SET SESSION wait_timeout = 60"); err != nil {
		return err
	}
	var isLocked sql.NullBool
	err := m.conn.QueryRowContext(ctx, "SELECT GET_LOCK(SHA2(CONCAT('rankd.', DATABASE(), '.', ?), 256), 2)", m.name).Scan(&isLocked)
	if err == nil && !isLocked.Bool {
		return errFenced
	}
	return err
}

func (m *mysqlTable) createTables(ctx context.Context) error {
	statements := []string{
		"CREATE TABLE IF NOT EXISTS `" + m.name + "_cursor` (id TINYINT PRIMARY KEY, position BLOB NOT NULL, writes BIGINT NOT NULL) ENGINE = InnoDB",
		"INSERT IGNORE INTO `" + m.name + "_cursor` VALUES (1, '', 0)",
	}
	// The columns are checked, because a scan would delete the rows of someone else's table.
	_, err := m.conn.ExecContext(ctx, "SELECT "+columnNames+" FROM `"+m.name+"` LIMIT 0")
	const noSuchTable = 1146
	if errors.Is(err, &mysql.MySQLError{Number: noSuchTable}) {
		// A table that has been dropped may have left its cursor behind, and the new one needs a scan.
		statements = append(statements, "UPDATE `"+m.name+"_cursor` SET position = ''", "CREATE TABLE `"+m.name+"` ("+columnDefinitions+") ENGINE = InnoDB")
	} else if err != nil {
		return err
	}
	for _, statement := range statements {
		if _, err := m.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func (m *mysqlTable) Write(ctx context.Context, events []Event, position string) error {
	if len(events) == 0 && position == m.position {
		return m.explain(m.conn.PingContext(ctx))
	}
	tx, err := m.conn.BeginTx(ctx, nil)
	if err != nil {
		return m.explain(err)
	}
	defer func() { _ = tx.Rollback() }() // It does nothing after a commit, and any failure closes the connection.
	err = m.movePosition(ctx, tx, position)
	if err == nil {
		err = (&rowWriter{tx: tx, table: "`" + m.name + "`", log: m.log}).write(ctx, events)
	}
	if err == nil {
		err = tx.Commit()
	}
	m.position, m.writes = position, m.writes+1
	return m.explain(err)
}

func (m *mysqlTable) movePosition(ctx context.Context, tx *sql.Tx, position string) error {
	result, err := tx.ExecContext(ctx, "UPDATE `"+m.name+"_cursor` SET position = ?, writes = writes + 1 WHERE id = 1 AND writes = ?", position, m.writes)
	if err != nil {
		return err
	}
	if changed, err := result.RowsAffected(); err != nil || changed != 1 {
		return errors.Join(err, errFenced)
	}
	return nil
}

func (m *mysqlTable) Close() {
	// The server undoes whatever a connection has left open, so these errors do not matter.
	if m.conn != nil {
		_ = m.conn.Close()
	}
	if m.pool != nil {
		_ = m.pool.Close()
	}
	m.conn, m.pool = nil, nil
}

package e2e

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"
)

// database is a server of MySQL or MariaDB with an empty database.
type database struct {
	*process
	t       *testing.T
	program string
	flags   []string
	dsn     string
	client  *sql.DB
}

func startDatabase(t *testing.T, name, version string) *database {
	account, err := user.Current()
	must(t, err)
	dir, port := t.TempDir(), freePort(t)
	d := &database{t: t, program: needProgram(t, name, version), dsn: "root@tcp(127.0.0.1:" + port + ")/game"}
	d.flags = []string{"--no-defaults", "--user=" + account.Username, "--datadir=" + dir, "--innodb-buffer-pool-size=32M", "--performance-schema=OFF"}
	if name == "mysqld" {
		runTool(t, "", d.program, append(d.flags, "--initialize-insecure", "--innodb-redo-log-capacity=8M")...)
		d.flags = append(d.flags, "--mysqlx=OFF", "--skip-log-bin", "--innodb-redo-log-capacity=8M")
	} else {
		d.flags = append(d.flags, "--skip-grant-tables", "--innodb-log-file-size=8M")
	}
	setup := filepath.Join(t.TempDir(), "setup.sql")
	must(t, os.WriteFile(setup, []byte("CREATE DATABASE IF NOT EXISTS game;\n"), 0o600))
	d.flags = append(d.flags, "--bind-address=127.0.0.1", "--port="+port, "--socket="+filepath.Join(dir, "s"), "--init-file="+setup)
	config, err := mysql.ParseDSN(d.dsn)
	must(t, err)
	config.Logger = &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	must(t, err)
	d.client = sql.OpenDB(connector)
	t.Cleanup(func() { _ = d.client.Close() })
	d.start()
	return d
}

func (d *database) start() {
	d.process = spawnProgram(d.t, d.program, d.flags...)
	eventually(d.t, "the database answers", func() bool { return !d.running() || d.client.PingContext(d.t.Context()) == nil })
	if !d.running() {
		d.t.Fatalf("the database did not start:\n%s", d.output())
	}
}

// readTable gives no rows while the table is missing.
func (d *database) readTable() boardCopy {
	copied := boardCopy{}
	rows, err := d.client.QueryContext(d.t.Context(), "SELECT db, board, season, member, exact_score, data FROM rankd_scores")
	if err != nil {
		return nil
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var row copiedRow
		var cells [2]string
		must(d.t, rows.Scan(&row.db, &row.board, &row.season, &row.member, &cells[0], &cells[1]))
		copied[row] = cells
	}
	must(d.t, rows.Err())
	return copied
}

// rebuildQuery returns the manual's query for the rows of a lost board.
func rebuildQuery(t *testing.T) string {
	page, err := os.ReadFile("../../../docs/changes.md")
	must(t, err)
	return regexp.MustCompile(`(?s)SELECT JSON_OBJECT[^"]*`).FindString(string(page))
}

func (d *database) expectToRebuildABoard(c *connection, p *process) {
	c.run(`ZADD bladder 5 old1 5 old2; LB.CREATE bladder TIES FIRST; ZADD bladder 5 zoe 5 ada 0.30000000000000004 "\xff" 1e21 top 5 mia 4 bob; LB.SETDATA bladder zoe "\x00"; LB.BAN zoe; LB.UNBAN zoe`)
	expectCopy(d.t, c, d.readTable)
	rows, err := d.client.QueryContext(d.t.Context(), strings.NewReplacer("'weekly'", "'bladder'", "season = 12", "season = 1").Replace(rebuildQuery(d.t)))
	must(d.t, err)
	defer func() { _ = rows.Close() }()
	var lines strings.Builder
	for rows.Next() {
		var line string
		must(d.t, rows.Scan(&line))
		fmt.Fprintln(&lines, line)
	}
	must(d.t, rows.Err())
	c.run("LB.CREATE rebuilt TIES FIRST")
	p.tool(lines.String(), "import", "--key", "rebuilt")
	c.expect("LB.TOP rebuilt 9 WITHDATA", c.do("LB.TOP bladder 9 WITHDATA").String())
}

func TestTheMySQLSinkKeepsMariaDBEqualAndFencesASecondSink(t *testing.T) {
	t.Parallel()
	d, p := startDatabase(t, "mariadbd", "MariaDB"), start(t, t.TempDir())
	c, flags := p.connect(), []string{"sink", "mysql", "--addr", p.address(), "--dsn", d.dsn}
	c.run(boardsBeforeSink)
	sink := startSink(t, flags[1:]...)
	expectCopy(t, c, d.readTable)
	expectFailure(t, "another sink", "", flags...)
	c.run(changesUnderSink)
	expectCopy(t, c, d.readTable)
	d.expectToRebuildABoard(c, p)

	// A sink on another server of the database would not be stopped by the lock.
	_, err := d.client.ExecContext(t.Context(), "UPDATE rankd_scores_cursor SET writes = writes + 1")
	must(t, err)
	c.run("ZADD bplain 1 late")
	expectCopy(t, c, d.readTable)
	expectContains(t, sink.output(), "another sink")

	_, err = d.client.ExecContext(t.Context(), "DROP TABLE rankd_scores")
	must(t, err)
	c.run("ZADD bplain 2 late")
	eventually(t, "the sink has scanned again", func() bool { return strings.Count(sink.output(), "the scan is done") == 2 })
	expectCopy(t, c, d.readTable)
	expectTwinsToSurviveEachOther(t, c, d.readTable)
	sink.terminate()

	_, err = d.client.ExecContext(t.Context(), "CREATE TABLE players (db INT, version INT)")
	must(t, err)
	expectFailure(t, "another --table", "", append(flags, "--table", "players")...)
	expectFailure(t, "Unknown database", "", "sink", "mysql", "--addr", p.address(), "--dsn", d.dsn+"x")
}

// keepPlaying sends random writes to a node until stop is called. It ignores their errors.
func keepPlaying(n *node, seed uint64) (stop func()) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	client, random := redis.NewClient(&redis.Options{Addr: n.address(), MaxRetries: -1, DialerRetries: 1}), rand.New(rand.NewPCG(seed, 0))
	rare := []string{"LB.ROTATE bweek", "LB.ROTATE bwin", "ZUNIONSTORE bsum 2 bweek bwin", "DEL bsum", "LB.BAN p%d", "LB.UNBAN p%d", "LB.ERASE p%d", "ZPOPMIN bweek 20"}
	var playing sync.WaitGroup
	playing.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			pipeline := client.Pipeline()
			for range 20 {
				pipeline.Do(ctx, "LB.SUBMIT", []string{"bweek", "bwin", "bplain"}[random.IntN(3)], fmt.Sprint("p", random.IntN(300)), random.IntN(1000))
			}
			var args []any
			for word := range strings.FieldsSeq(rare[random.IntN(len(rare))]) {
				args = append(args, strings.Replace(word, "%d", fmt.Sprint(random.IntN(20)), 1))
			}
			pipeline.Do(ctx, args...)
			_, _ = pipeline.Exec(ctx)
		}
	})
	return func() {
		cancel()
		playing.Wait()
		_ = client.Close()
	}
}

func TestTheMySQLSinkEndsEqualWhateverIsKilled(t *testing.T) {
	t.Parallel()
	d, nodes := startDatabase(t, "mysqld", "Ver 9."), startCluster(t, 3)
	leader, followers := nodes.roles()
	followers[0].expectEventually("LB.FEED ON", "+OK")
	c := leader.connect()
	c.run(boardsBeforeSink + "; " + changesUnderSink + "; LB.FEED ON MATCH b* MAXBYTES 30000")
	addresses := strings.Join([]string{leader.address(), followers[0].address(), followers[1].address()}, ",")
	flags := []string{"mysql", "--addr", addresses, "--dsn", d.dsn}
	sink, random := startSink(t, flags...), rand.New(rand.NewPCG(*faultSeed, 0))
	stops := []func(){keepPlaying(leader, 1), keepPlaying(followers[0], 2)}
	killSink := func() {
		_ = sink.cmd.Process.Kill() // It may have exited, for the reason given below.
		sink.wait()
		sink = startSink(t, flags...)
	}
	faults := []func(){killSink, killSink, killSink, func() {
		d.kill()
		d.start()
	}, func() {
		leader, _ := nodes.roles()
		leader.kill()
		leader.start()
	}}
	for range 1 + *faultCount/10 {
		for _, i := range random.Perm(len(faults)) {
			time.Sleep(time.Duration(100+random.IntN(400)) * time.Millisecond)
			faults[i]()
		}
	}
	for _, stop := range stops {
		stop()
	}
	leader, _ = nodes.roles()
	c = leader.connect()
	expectCopy(t, c, func() boardCopy {
		// On a slow machine, the database may still hold the lock of a killed sink when the next one starts.
		if !sink.running() && strings.Contains(sink.output(), "another sink") {
			sink = startSink(t, flags...)
		}
		return d.readTable()
	})
	d.expectToRebuildABoard(c, leader.process)
	nodes.finish()
}

package tool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/redis/go-redis/v9"
	"github.com/urfave/cli/v3"
)

// An importPlan says which servers and databases an import from a server covers.
type importPlan struct {
	sources []*endpoint // one server, or the masters of a Redis Cluster
	slots   slotCounts  // nil without a cluster
	target  *endpoint
	filter  keyFilter
	// targetOf maps each database of the source to one of the target.
	targetOf map[int]int
	// takesAll says that neither the URL nor --db picks a database.
	takesAll bool
}

func planImport(ctx context.Context, command *cli.Command, client *redis.Client) (*importPlan, error) {
	from, namesDB, err := sourceOptions(command)
	if err != nil {
		return nil, err
	}
	p := &importPlan{filter: newKeyFilter(command), targetOf: map[int]int{}, takesAll: !namesDB && !command.IsSet("db")}
	p.target, err = inspectEndpoint(ctx, *sameLogin(client.Options()))
	if err != nil {
		return nil, err
	} else if p.target.isCluster() {
		return nil, errors.New("--addr is a node of a Redis Cluster, which can only be the source of an import")
	}
	if err := p.findSources(ctx, *from); err != nil {
		return nil, err
	}
	for _, source := range p.sources {
		source.databases = []int{from.DB}
		if !namesDB {
			source.databases, err = source.usedDatabases(ctx, keysOrSettings)
			if err != nil {
				return nil, err
			}
		}
		for _, db := range source.databases {
			p.targetOf[db] = db
		}
	}
	if command.IsSet("db") {
		databases := p.databases()
		if len(databases) > 1 {
			return nil, fmt.Errorf("the source has the databases %v; for --db, end the URL in the number of one, such as /0", databases)
		}
		p.targetOf[append(databases, 0)[0]] = command.Int("db")
	}
	for _, db := range p.targetOf {
		if db != 0 && p.target.isSharded() {
			return nil, errShardedDatabase
		}
	}
	return p, nil
}

func (p *importPlan) databases() []int { return slices.Sorted(maps.Keys(p.targetOf)) }

func (p *importPlan) findSources(ctx context.Context, from redis.Options) error {
	seed, err := inspectEndpoint(ctx, from)
	if err != nil {
		return err
	} else if !seed.isCluster() {
		return p.addSource(ctx, seed)
	}
	p.slots, err = findMasters(ctx, seed)
	if err != nil {
		return err
	}
	for _, address := range slices.Sorted(maps.Keys(p.slots)) {
		master, err := inspectEndpoint(ctx, masterOptions(from, address))
		if err != nil {
			return fmt.Errorf("a master of the source's Redis Cluster: %w", err)
		} else if !master.isCluster() || master.facts["role"] != "master" {
			return fmt.Errorf("the source's Redis Cluster names %s as a master, but the server there is not one", address)
		}
		if err := p.addSource(ctx, master); err != nil {
			return err
		}
	}
	return nil
}

func (p *importPlan) addSource(ctx context.Context, source *endpoint) error {
	if id := source.facts["run_id"]; id != "" && id == p.target.facts["run_id"] || source.options.Addr == p.target.options.Addr {
		return errors.New("--from and --addr are the same server")
	}
	p.sources = append(p.sources, source)
	return source.checkHoldsData(ctx)
}

// confirm plans again after the work, and fails if the source has changed so that the work may have missed keys.
func (p *importPlan) confirm(ctx context.Context, command *cli.Command, client *redis.Client) error {
	now, err := planImport(ctx, command, client)
	if err != nil {
		return err
	} else if !maps.Equal(now.slots, p.slots) {
		return errors.New("the source's Redis Cluster has moved slots meanwhile; run the import again")
	}
	for _, db := range now.databases() {
		if _, isPlanned := p.targetOf[db]; !isPlanned {
			return fmt.Errorf("database %d of the source has got its first keys meanwhile; run the import again", db)
		}
	}
	return nil
}

// eachDatabase calls visit with a database of the target, and with the sources that hold its keys.
func (p *importPlan) eachDatabase(ctx context.Context, visit func(db int, sources []*openDatabase, target *openDatabase) error) error {
	visitOne := func(db int) error {
		var sources []*openDatabase
		for _, source := range p.sources {
			if !slices.Contains(source.databases, db) {
				continue
			}
			opened, err := source.open(ctx, db)
			if err != nil {
				return err
			}
			defer opened.close()
			sources = append(sources, opened)
		}
		target, err := p.target.open(ctx, p.targetOf[db])
		if err != nil {
			return err
		}
		defer target.close()
		target.stopWatchingSignals() // An interrupted import still has to delete its staging keys.
		return visit(db, sources, target)
	}
	for _, db := range p.databases() {
		if err := visitOne(db); err != nil {
			return fmt.Errorf("database %d: %w", db, err)
		}
	}
	return nil
}

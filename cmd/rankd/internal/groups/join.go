package groups

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"rankd/engine"
	"rankd/engine/handover"
)

const (
	// FirstName is the name of the group that enables sharding.
	FirstName = "g1"

	shardingLevel = 2
	// maxRecords bounds the directory, which keeps the groups that have been removed.
	maxRecords = 10 * MaxGroups
	// A node that starts waits up to greetingTimeout to hear from the other groups. It serves whether or not they are up.
	greetingTimeout  = time.Second
	progressInterval = 2 * time.Second
)

// ErrNotEnabled is the error reply to what needs sharding while it is off.
var ErrNotEnabled = errors.New("ERR sharding is not enabled; see rankd cluster enable-sharding")

// CheckEnabled returns an error reply unless View has a result. It may block, because a follower must not deny what its leader has just enabled.
func (g *Groups) CheckEnabled() error {
	if g.View() != nil {
		return nil
	}
	if g.node.Status().Loading {
		return errors.New(engine.Loading)
	}
	if leader, _ := g.node.Leader(); leader.ID != "" {
		_ = g.node.CatchUp() // If that fails, the node's own data is all that there is to go by.
	}
	if g.CurrentView() == nil {
		return ErrNotEnabled
	}
	return nil
}

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

// IsName reports whether a group may have a name. Such a name is safe as that of a folder.
func IsName(name string) bool { return namePattern.MatchString(name) }

// application is what a group that wants to join says of itself.
type application struct {
	record
	Guard Guard `json:"guard"` // of the node that asks
}

// admission is the answer to a group that wants to join.
type admission struct {
	Rejection    string          `json:"rejection,omitempty"` // why the group can never join, or empty
	Directory    directory       `json:"directory"`
	Claims       handover.Claims `json:"claims"`
	Time, Serial int
}

const (
	// meetMethod is for any node of the installation, which passes it on to the home as admitMethod. Both are harmless to repeat.
	meetMethod  Method[application, admission] = "groups.meet"
	admitMethod Method[application, admission] = "groups.admit"
)

// Enable makes this node's cluster the first group of a new installation. It does nothing if sharding is on. Its errors are replies.
func (g *Groups) Enable() error {
	if g.node.Status().Loading {
		return errors.New(engine.Loading)
	}
	if g.engine.Slots() == nil {
		_, err := g.Log(engine.EnableShardingCall(rand.Text(), FirstName))
		// A follower may have yet to apply this call, or the call of another client that came first.
		if errCatchUp := g.node.CatchUp(); g.engine.Slots() == nil {
			return cmp.Or(err, fmt.Errorf("TRYAGAIN this node cannot confirm that sharding is on: %w", errCatchUp))
		}
	}
	g.syncLocal()
	const pollInterval = 5 * time.Millisecond
	for g.engine.IsRenamingArchives() {
		if g.Local().Down || !Sleep(g.lifetime, pollInterval) {
			return errors.New("TRYAGAIN sharding is on, but the archives have yet to be renamed, which needs a leader")
		}
	}
	return nil
}

// start is the last step before the node serves.
func (g *Groups) start(ctx context.Context) error {
	g.recovered.Store(true)
	g.syncLocal()
	g.workers.Go(g.trackLocal)
	if g.node.Frozen {
		g.joined.Store(true)
		return g.checkName()
	}
	if v := g.View(); v != nil && len(v.Groups) > 1 && g.node.Cluster.Listener == nil {
		return cmp.Or(g.confirmPlace(), fmt.Errorf("%s holds the group %s, one of %d; give --raft-addr, at which the others reach this node", g.node.Dir, v.Self.Name, len(v.Groups)))
	}
	g.node.ServeGroups(service{g})
	g.workers.Go(g.watchOwn)
	if g.engine.Slots() == nil && g.options.Name == "" {
		g.joined.Store(true)
		g.workers.Go(g.keepStored)
		return nil
	}
	for _, step := range []func(context.Context) error{g.join, g.greet, g.reincarnate} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	g.joined.Store(true)
	_ = cmp.Or(g.storeIfNew(false), g.pauseIfOutdated()) // keepStored tries again.
	if err := g.confirmPlace(); err != nil {
		return err
	}
	g.workers.Go(g.keepStored)
	for _, step := range g.beforeServing {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (g *Groups) checkName() error {
	if table := g.engine.Slots(); table != nil && g.options.Name != "" && g.options.Name != table.Group {
		return fmt.Errorf("--group is %s, but %s holds the data of the group %s", g.options.Name, g.node.Dir, table.Group)
	}
	return nil
}

// join returns once this group has a slot table. Every node asks to be admitted, so that each of them learns of a rejection.
func (g *Groups) join(ctx context.Context) error {
	var reportedAt time.Time
	for {
		_, changed := g.engine.WatchSlots()
		if g.engine.Slots() != nil {
			g.syncLocal()
			return g.checkName()
		}
		waitReason, err := g.askToJoin(ctx)
		if err != nil {
			return err
		}
		if waitReason != nil && ctx.Err() == nil && time.Since(reportedAt) > progressInterval {
			g.options.Logger.Warn("waiting to join the other groups", "meet", g.options.Meet, "because", waitReason)
			reportedAt = time.Now()
		}
		select {
		case <-changed:
		case <-time.After(downRetryInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (g *Groups) askToJoin(ctx context.Context) (waitReason, err error) {
	name := g.options.Name
	switch keys := g.countKeys(); {
	case g.engine.Slots() != nil:
		return nil, nil
	case g.options.Meet == "":
		return nil, fmt.Errorf("%s belongs to no group yet; give --meet with --group, or leave out both to run without sharding", g.node.Dir)
	case keys > 0:
		return nil, fmt.Errorf("%s already holds %d keys, and a new group must be empty; start with an empty folder, and bring the keys over with rankd import", g.node.Dir, keys)
	case g.node.HoldLevel && g.engine.Level() < shardingLevel:
		return nil, fmt.Errorf("a group needs feature level %d; start without --hold-level", shardingLevel)
	case g.engine.Level() < shardingLevel:
		if g.engine.Entries() == 0 { // A new cluster raises its level within a second.
			return nil, nil
		}
		return fmt.Errorf("this group has yet to reach feature level %d, for which all of its nodes must be up", shardingLevel), nil
	}
	g.mu.Lock()
	own := record{ID: g.cluster, Name: name, Cluster: g.cluster, Nodes: g.members}
	g.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, 3*leaderTimeout)
	defer cancel()
	admitted, err := meetMethod.askAt(ctx, g, g.options.Meet, application{own, g.guard()})
	switch {
	case errors.Is(err, errNotTaken):
		return fmt.Errorf("%w; --meet needs the Raft address of a running node with sharding, and so with feature level %d", err, shardingLevel), nil
	case err != nil:
		return err, nil
	case admitted.Rejection != "":
		return nil, fmt.Errorf("the group %s cannot join: %s", name, admitted.Rejection)
	case g.leadership() == nil:
		return nil, nil
	}
	return g.logAdmission(own, admitted), nil
}

// logAdmission logs the directory before the slot table, so that a group with a table can always find the others.
func (g *Groups) logAdmission(own record, admitted admission) error {
	g.storing.Lock()
	defer g.storing.Unlock()
	if err := g.logDirectory(engine.Always, storedDirectory{directory: admitted.Directory, Self: own.ID, Hints: admitted.Claims}); err != nil {
		return err
	}
	_, err := g.Log(engine.StartGroupCall(admitted.Directory.Installation, own.Name, false, admitted.Time, admitted.Serial))
	if err == nil {
		g.options.Logger.Info("joined the other groups", "group", own.Name)
	}
	return err
}

func (g *Groups) countKeys() (keys int) {
	for _, db := range g.engine.Stats().Databases {
		keys += db.Keys
	}
	return keys
}

// greet gives the other groups a moment to answer, so that the first clients find their slots, and a group that has been removed learns of that.
func (g *Groups) greet(ctx context.Context) error {
	brief, cancel := context.WithTimeout(ctx, greetingTimeout)
	defer cancel()
	if g.options.Meet != "" {
		g.workers.Go(g.keepMeeting)
	}
	g.await(brief, func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, p := range g.peers {
			if !p.reported && !p.down {
				return false
			}
		}
		return true
	})
	return ctx.Err()
}

// keepMeeting exchanges directories with the node of --meet for as long as some group is missing. After
// a restore, or if two groups have new addresses at the same time, only that flag says where the others are.
func (g *Groups) keepMeeting() {
	isMissing := func() bool {
		return slices.ContainsFunc(g.View().Groups, func(group *Group) bool { return group.Down })
	}
	hasWarned := false
	for pause := retryInterval; g.await(g.lifetime, isMissing); pause = min(2*pause, progressInterval) {
		err := g.exchange(g.lifetime, g.options.Meet)
		if err != nil && !hasWarned && pause == progressInterval && g.lifetime.Err() == nil {
			g.options.Logger.Warn("the node of --meet does not say where the other groups are", "meet", g.options.Meet, "because", err)
			hasWarned = true
		}
		if !Sleep(g.lifetime, pause) {
			return
		}
	}
}

func (g *Groups) answerMeet(ctx context.Context, _ Caller, joining application) (admission, error) {
	v := g.View()
	switch level := g.engine.Level(); {
	case joining.Cluster == g.node.ClusterStatus().Cluster:
		return admission{Rejection: "--meet names a node of this same group"}, nil
	case v == nil && g.options.Name != "":
		return admission{}, fmt.Errorf("the group of %s has yet to join itself", g.self.Name)
	case level < shardingLevel:
		return admission{}, fmt.Errorf("%s is at feature level %d; upgrade all of its nodes, and then run rankd cluster enable-sharding on it", g.self.Name, level)
	case v == nil:
		return admission{}, fmt.Errorf("sharding is not enabled on %s; run rankd cluster enable-sharding on it", g.self.Name)
	case v.Home() == nil:
		return admission{}, errNoHome
	}
	return admitMethod.Ask(ctx, g, v.Home().Name, joining)
}

var errNoHome = errors.New("no group that is up knows the owner of slot 0, which admits and removes groups")

func (g *Groups) answerAdmit(_ context.Context, _ Caller, joining application) (admission, error) {
	g.syncLocal()
	g.storing.Lock()
	defer g.storing.Unlock()
	d := g.currentDirectory()
	if rejection := d.reject(joining.record); rejection != "" {
		return admission{Rejection: rejection}, nil
	}
	if joining.Guard == Open && g.guard() == ByFlag {
		return admission{Rejection: openRejection}, nil
	}
	if err := g.store(engine.IfHome, joining.record); err != nil {
		return admission{}, err
	}
	admitted := admission{Directory: g.currentDirectory(), Claims: g.View().claims}
	admitted.Time, admitted.Serial = g.engine.Counters()
	return admitted, nil
}

// reject says why a group can never join, or returns "".
func (d directory) reject(joining record) string {
	known := d.byID(joining.ID)
	_, isTaken := d.byName(joining.Name)
	switch {
	case !IsName(joining.Name) || !IsName(joining.ID):
		return "its name or its ID is malformed"
	case known.Removed:
		return "it has been removed from the installation; start it with an empty folder"
	case known.ID != "" && known.Name != joining.Name:
		return "it has already asked to join as " + known.Name + "; give all of its nodes that name"
	case known.ID != "":
		return ""
	case isTaken:
		return fmt.Sprintf("the installation has another group of that name. To add a node to it, give --join. If it has lost its data, "+
			"restore it from a backup, or give it up with rankd cluster remove-group %s --force", joining.Name)
	case len(d.present()) >= MaxGroups:
		return fmt.Sprintf("an installation has at most %d groups", MaxGroups)
	case len(d.Groups) >= maxRecords:
		return fmt.Sprintf("an installation admits at most %d groups in its life", maxRecords)
	}
	return ""
}

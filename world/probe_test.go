package world_test

import (
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/internal/scrape"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/netsim"
)

type (
	watch = clientworld.Options[state]
	seen  = clientworld.Entity[state]
)

// A diary holds what a client's callbacks were told.
type diary[T any] struct {
	mu      sync.Mutex
	entries []T
}

func (d *diary[T]) add(entry T) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.entries = append(d.entries, entry)
}

func (d *diary[T]) take() (entries []T) {
	d.mu.Lock()
	defer d.mu.Unlock()
	entries, d.entries = d.entries, nil
	return entries
}

func expect[T comparable](r *rig, what string, got []T, want ...T) {
	r.Helper()
	if !slices.Equal(got, want) {
		r.Errorf("%s: %v, want %v", what, got, want)
	}
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// walker returns a player whose lane is up, and the causes of its displacements.
func (r *rig) walker(link netsim.Profile) (*player, *diary[clientworld.Cause]) {
	r.Helper()
	causes := new(diary[clientworld.Cause])
	p := r.join(link, watch{OnDisplaced: causes.add})
	time.Sleep(time.Second)
	return p, causes
}

func (r *rig) spawn(at point, s state) (e *entity) {
	r.do(func(t *town) {
		var err error
		if e, err = t.Spawn(at, s); err != nil {
			r.Error(err)
		}
	})
	return e
}

// restsAt waits until all is still, and checks both ends and that nobody was suspected.
func (p *player) restsAt(want point, within float64) {
	r := p.rig
	r.Helper()
	time.Sleep(10 * time.Second)
	r.near("the server's position", p.truth(), want, within)
	r.near("the player's own", p.shown(), p.truth(), 0.02)
	expect(r, "signals", r.signals())
}

// overhear notes the changes of each update that reaches the player.
func (p *player) overhear() *diary[worldpack.Change] {
	changes := new(diary[worldpack.Change])
	client.On(p.Client.Client, func(update *syspb.WorldUpdate, _ *client.Seat) {
		var u worldpack.Update
		u.Parse(update.Packed)
		for _, c := range u.Changes {
			changes.add(c)
		}
	})
	return changes
}

// metric sums the series of worlds that begin with prefix and have all the labels.
func (r *rig) metric(prefix string, labels ...string) float64 {
	return scrape.Of(r.srv.Admin()).SumPrefix("world_"+prefix, labels...)
}

// frames calls draw at 60 Hz for d.
func frames(d time.Duration, draw func()) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(time.Second / 60) {
		draw()
	}
}

const ms = time.Millisecond

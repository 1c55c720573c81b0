package lab

import (
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/sim/fixed"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

const (
	crowdSize = 96
	// The players stand in a ring, so far apart that no outage changes who are the ten nearest.
	crowdSpacing = 400
	crowdOutage  = 1200 * time.Millisecond
	// Time is counted in frames of 60 Hz, and rates in slices of frames.
	sliceFrames, slicesPerSecond = 6, 10
	outageFrames, framesPerCycle = 72, 20 * 60
)

var crowdTiers = []world.Tier{{Radius: 5.25 * crowdSpacing, Rate: 15}, {Radius: crowdSize * crowdSpacing, Rate: 1}}

type crowdReport struct {
	UpdatesPerSender float64 `json:"updates_per_sender_s"`
	WorstTierShare   float64 `json:"worst_tier_rate_share"`
	BackwardSteps    int     `json:"backward_steps"`
	Unconverged      int     `json:"unconverged"`

	NearShare   float64 `json:"near_rate_share"`
	FarShare    float64 `json:"far_rate_share"`
	Outages     int     `json:"outages"`
	Corrections int     `json:"corrections"`
	Rendered    int     `json:"positions_rendered"`
}

// TestCrowd has a ring of players run east by stick, each at a pace that keeps
// changing. Each link goes dead for 1.2 s in every 20, at a moment of its own.
func TestCrowd(t *testing.T) {
	seed, profile := seed(t), linkProfile(t, netsim.Profile{RTT: 100 * time.Millisecond})
	c := crowd{profile: profile, frames: 4 * 60, renderEvery: 12}
	if fullLength() {
		c.frames, c.renderEvery = 60*60, 1
	}
	synctest.Test(t, func(t *testing.T) { c.run(t, seed) })
	report(t, c.got)
	if c.got.Outages == 0 || c.got.Rendered == 0 || c.got.Unconverged > 0 {
		t.Error("the scenario did not run in full, or the views did not converge")
	}
	if !linkGiven() && (c.got.UpdatesPerSender > 245 || c.got.WorstTierShare < 0.9 || c.got.BackwardSteps+c.got.Corrections > 0) {
		t.Error("want at most 245 updates, each tier at 90% of its rate, and no backward step or correction")
	}
}

// A plain is terrain without walls or edges.
type plain struct{}

func (plain) Clear(_, _ fixed.Vec2) bool { return true }

func (plain) Route(dst []fixed.Vec2, from, to fixed.Vec2) ([]fixed.Vec2, bool) {
	return append(dst, from, to), true
}

type crowd struct {
	profile             netsim.Profile
	frames, renderEvery int
	got                 crowdReport

	actors  [crowdSize]*actor
	players []*clientworld.World[costume]
	shown   [crowdSize]map[*clientworld.Entity[costume]]float64

	mu          sync.Mutex
	numbers     map[uint64]int // of the entities
	slices      []*crowdSlice  // the last is under way
	newest      [crowdSize][crowdSize]int64
	displacedAt [crowdSize]time.Time
}

// A crowdSlice is a tenth of a second.
type crowdSlice struct {
	fresh [crowdSize][crowdSize]uint8 // positions that each viewer got of each sender
	out   [crowdSize]bool             // whose link was dead, or had no capacity
}

func (c *crowd) run(t *testing.T, seed uint64) {
	c.numbers = make(map[uint64]int)
	s := openStage(t, seed, stageConfig{
		Navigator: func() grid.Navigator { return plain{} },
		Interest:  world.Interest{Tiers: crowdTiers},
		Join: func(_ *scene, e *actor) error {
			n, radius := numberOf(e), crowdSize*crowdSpacing/(2*math.Pi)
			sin, cos := math.Sincos(2 * math.Pi * float64(n) / crowdSize)
			e.Teleport(world.Point{X: radius * cos, Y: radius * sin})
			e.Edit().Round = uint32(n)
			c.mu.Lock()
			defer c.mu.Unlock()
			c.actors[n], c.numbers[e.ID()] = e, n
			return nil
		},
		Refused: func(*scene, *actor, world.Signal) { c.got.Corrections++ },
	})
	links := s.links(crowdSize, c.profile)
	s.enter(links, 0, func(i int, cl *client.Client) { c.watch(t, i, cl) })
	s.awaitViews(c.players, crowdSize)

	var phases [crowdSize]int
	for i, p := range c.players {
		phases[i] = s.random.IntN(framesPerCycle)
		time.Sleep(7 * time.Millisecond) // so that they do not claim in step
		_ = p.Steer(1, 0)
	}
	time.Sleep(time.Second)
	var lulls [crowdSize][2]lull
	began, updates := time.Now(), s.metric("world_updates")
	for frame := range c.frames {
		if frame%sliceFrames == 0 {
			c.nextSlice()
		}
		for i, p := range c.players {
			switch at := (frame + phases[i]) % framesPerCycle; {
			case at == 0:
				c.got.Outages++
				links[i].Silence(netsim.Both)
				time.AfterFunc(crowdOutage, links[i].Restore)
			case at%30 == 15:
				_ = p.Steer(0.4+0.6*s.random.Float64(), 0)
			}
			stats := links[i].Stats()
			up, down := lulls[i][0].outlastsATick(c.profile.UpTrace, stats.Up.Capacity), lulls[i][1].outlastsATick(c.profile.DownTrace, stats.Down.Capacity)
			if at := (frame + phases[i]) % framesPerCycle; up || down || at <= frame && at < outageFrames {
				c.slices[len(c.slices)-1].out[i] = true
			}
		}
		c.render(began, frame)
	}
	c.got.UpdatesPerSender = (s.metric("world_updates") - updates) / crowdSize / time.Since(began).Seconds()
	c.nextSlice()
	c.rates()

	for _, p := range c.players {
		_ = p.Steer(0, 0)
	}
	if time.Sleep(3 * time.Second); fullLength() {
		time.Sleep(2 * time.Minute) // beyond any stall of a trace
	}
	s.do(func(*scene) { c.compare() })
}

func (c *crowd) watch(t *testing.T, viewer int, cl *client.Client) {
	c.shown[viewer] = make(map[*clientworld.Entity[costume]]float64)
	c.players = append(c.players, clientworld.Watch(cl, clientworld.Options[costume]{
		Navigator: func(*client.Seat) grid.Navigator { return plain{} },
		OnError:   func(err error) { t.Error(err) },
		OnDisplaced: func(clientworld.Cause) {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.displacedAt[viewer] = time.Now()
		},
	}))
	var u worldpack.Update
	client.On(cl, func(update *syspb.WorldUpdate, _ *client.Seat) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if len(c.slices) == 0 || !u.Parse(update.Packed) {
			return
		}
		for _, change := range u.Changes {
			if sender := c.numbers[change.ID]; change.Flags&worldpack.HasLeg != 0 && change.Leg.Time > c.newest[viewer][sender] {
				c.newest[viewer][sender] = change.Leg.Time
				c.slices[len(c.slices)-1].fresh[viewer][sender]++
			}
		}
	})
}

func (c *crowd) nextSlice() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slices = append(c.slices, new(crowdSlice))
}

// A lull is how long a trace has had no capacity.
type lull struct {
	capacity int64
	frames   int
}

// outlastsATick is called on each frame. Such a lull is an outage too.
func (l *lull) outlastsATick(trace *netsim.Trace, capacity int64) bool {
	if l.frames++; trace == nil || capacity != l.capacity {
		*l = lull{capacity: capacity}
	}
	return l.frames >= 60/15
}

// render waits for a frame and draws it. A player who is corrected, as after a
// stall beyond the window, is pulled back on purpose, and on its own screen only.
func (c *crowd) render(began time.Time, frame int) {
	time.Sleep(max(time.Until(began.Add(time.Duration(frame+1)*time.Second/60)), 1))
	synctest.Wait()
	now := time.Now()
	for i := 0; i < crowdSize; i += c.renderEvery {
		if frame%60 == 0 {
			for _, e := range c.players[i].Entities() {
				if _, known := c.shown[i][e]; !known {
					c.shown[i][e] = math.Inf(-1)
				}
			}
		}
		c.mu.Lock()
		corrected := now.Sub(c.displacedAt[i]) < 2*time.Second
		c.mu.Unlock()
		for e, last := range c.shown[i] {
			x := e.Pose(now).X
			if c.got.Rendered++; x < last-1e-9 && (!corrected || e != c.players[i].Self()) {
				c.got.BackwardSteps++
			}
			c.shown[i][e] = x
		}
	}
}

// rates counts where neither end's link was out, then or a round trip earlier.
func (c *crowd) rates() {
	c.mu.Lock()
	defer c.mu.Unlock()
	flight := int(math.Ceil((c.profile.RTT + c.profile.Jitter).Seconds() * slicesPerSecond))
	var got, due [2]float64
	for n, slice := range c.slices[:len(c.slices)-1] {
		var out [crowdSize]bool
		for _, earlier := range c.slices[max(n-flight, 0) : n+1] {
			for i := range out {
				out[i] = out[i] || earlier.out[i]
			}
		}
		for viewer := range crowdSize {
			for step := 1; step < crowdSize; step++ {
				sender, tier := (viewer+step)%crowdSize, 0
				if min(step, crowdSize-step) > 5 {
					tier = 1
				}
				if !out[viewer] && !out[sender] {
					got[tier] += float64(slice.fresh[viewer][sender])
					due[tier] += crowdTiers[tier].Rate / slicesPerSecond
				}
			}
		}
	}
	c.got.NearShare, c.got.FarShare = got[0]/max(due[0], 1), got[1]/max(due[1], 1)
	c.got.WorstTierShare = min(c.got.NearShare, c.got.FarShare)
}

// compare counts the views of a player that are not exactly the server's. A
// player's own prediction keeps what is left over of a unit.
func (c *crowd) compare() {
	for viewer, p := range c.players {
		for sender, truth := range c.actors {
			within := 0.0
			if sender == viewer {
				within = 0.75 / motion.Unit
			}
			e := p.Entity(truth.ID())
			if e == nil || motion.Span(e.Pose(time.Now()).Point, truth.Pose().Point) > within || !proto.Equal(e.State(), truth.State()) {
				c.got.Unconverged++
			}
		}
	}
}

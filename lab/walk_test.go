package lab

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evenstep/evenstep/client"
	clientworld "github.com/evenstep/evenstep/client/world"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/realm"
	"github.com/evenstep/evenstep/mapfile"
	"github.com/evenstep/evenstep/netsim"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

var mapFlag = flag.String("map", "", "`file` of TestWalk's map")

const (
	walkers = 100
	// The defaults of a world: its window, and its widest tier that gets updates.
	walkWindow = 2 * time.Second
	walkSight  = 36
	// clickReach is how far off a walker clicks, in cells.
	clickReach = 20
)

type walkReport struct {
	Moves            int64   `json:"moves"`
	Corrections      int     `json:"corrections"`
	LongStalls       int     `json:"long_stalls"`
	ByArrival        int     `json:"corrections_by_arrival_time"`
	CheatGain        float64 `json:"cheat_gain_s"`
	BytesVsStreaming float64 `json:"bytes_vs_streaming"`

	MeanInView    float64 `json:"mean_in_view"`
	BytesPerS     float64 `json:"down_bytes_per_walker_s"`
	RegionCells   int     `json:"region_cells"`
	BestCheat     string  `json:"best_cheat"`
	CheatRefusals int     `json:"cheat_refusals"`
}

// TestWalk has honest walkers click about among cheats, and then does the same
// with a server that judges by arrival. All have the map already, as a game's
// clients would. The cheats' links have the delay and the loss, but no trace.
func TestWalk(t *testing.T) {
	seed, profile := seed(t), linkProfile(t, netsim.Profile{RTT: 100 * time.Millisecond})
	if !linkGiven() {
		profile.UpTrace = tunnels(t)
	}
	cells, length := ruins(), 8*time.Second
	if *mapFlag != "" {
		level, err := mapfile.Load(*mapFlag, mapfile.Options{})
		if err != nil {
			t.Fatalf("-map: %v", err)
		}
		cells = &level.Grid
	}
	if fullLength() {
		length = 2 * time.Minute
	}
	region := regionOf(cells, walkSight, rand.New(rand.NewPCG(seed, 1)))
	if region == nil {
		t.Fatal("-map: it has no open cell")
	}
	w := walk{seed: seed, profile: profile, cells: cells, region: region, course: courseOf(cells, region), length: length}

	var got walkReport
	synctest.Test(t, func(t *testing.T) { got = w.run(t) })
	realm.Experiment = func(_ string, config *realm.Config) { config.ByArrival, w.byArrival = true, true }
	defer func() { realm.Experiment = nil }()
	synctest.Test(t, func(t *testing.T) { got.ByArrival = w.run(t).Corrections })
	report(t, got)

	if got.Moves == 0 || got.MeanInView < 30 || got.CheatRefusals == 0 {
		t.Error("the scenario did not run in full")
	}
	if got.CheatGain > walkWindow.Seconds() {
		t.Error("a cheat got further ahead than the window")
	}
	if linkGiven() || *mapFlag != "" {
		return
	}
	if got.Corrections > got.LongStalls || got.ByArrival <= 2*got.Corrections {
		t.Error("only a long stall may cost a correction, and judging by arrival must cost far more")
	}
	if got.BytesVsStreaming > 0.1 {
		t.Error("the walkers got over 10% of the bytes of streaming")
	}
}

// tunnels is the default uplink: ample, but for a stall every 15 s, of which
// one in twelve outlasts the window.
func tunnels(t *testing.T) *netsim.Trace {
	var text strings.Builder
	for i, stall := range []int{600, 1500, 900, 400, 1700, 1200, 700, 2800, 1000, 1600, 500, 1300} {
		for ms := stall; ms <= 15_000; ms += 10 {
			fmt.Fprintln(&text, 15_000*i+ms)
		}
	}
	trace, err := netsim.ReadTrace(strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	return trace
}

type walk struct {
	seed      uint64
	profile   netsim.Profile
	cells     *grid.Map
	region    []grid.Cell
	course    *course
	length    time.Duration
	byArrival bool
}

func (w *walk) run(t *testing.T) (got walkReport) {
	tricks := tricks()
	judges, cheats := make([]judge, len(tricks)), make([]cheat, len(tricks))
	var began time.Time // the loop's
	s := openStage(t, w.seed, stageConfig{
		Map: w.cells,
		Join: func(_ *scene, e *actor) error {
			n := numberOf(e)
			if e.Edit().Banner = fmt.Sprint("walker ", n); n < walkers {
				e.Teleport(middle(w.region[rand.New(rand.NewPCG(w.seed, uint64(1000+n))).IntN(len(w.region))]))
				return nil
			}
			at, next := w.course.at(w.course.lap() * float64(n-walkers) / float64(len(tricks)))
			ahead, _ := w.course.at(next)
			e.Teleport(at.Point())
			e.Face(motion.Facing(0).Towards(at, ahead).Radians())
			e.SetSpeed(w.course.speed())
			judges[n-walkers].entity = e
			return nil
		},
		Refused: func(_ *scene, e *actor, signal world.Signal) {
			if n := numberOf(e); n >= walkers {
				judges[n-walkers].refused++
			} else if got.Corrections++; !w.byArrival && signal.Reason != world.TooOld {
				t.Logf("walker %d was refused after %v: %+v", n, time.Since(began), signal)
			}
		},
		Tick: func(*scene, time.Duration) {
			for i := 0; i < len(judges) && !began.IsZero(); i++ {
				judges[i].sample(w.course, w.cells, time.Now().Truncate(time.Millisecond).Sub(began.Truncate(time.Millisecond)))
			}
		},
	})
	links, players := s.links(walkers, w.profile), make([]*clientworld.World[costume], walkers)
	s.enter(links, 0, func(i int, c *client.Client) {
		players[i] = clientworld.Watch(c, clientworld.Options[costume]{Maps: []*grid.Map{w.cells}, OnError: func(err error) { t.Error(err) }})
	})
	clean := w.profile
	clean.UpTrace, clean.DownTrace = nil, nil
	s.enter(s.links(len(cheats), clean), walkers, func(i int, c *client.Client) {
		cheats[i] = cheat{trick: tricks[i], course: w.course, cells: w.cells, delay: w.delay().Milliseconds()}
		cheats[i].listen(c)
	})
	s.awaitViews(players, 1)

	s.do(func(*scene) {
		began = time.Now()
		for i := range judges {
			judges[i].start(w.course)
		}
	})
	var work sync.WaitGroup
	var moves atomic.Int64
	end, bytes := began.Add(w.length), -downBytes(links)
	for i, p := range players {
		work.Go(func() { moves.Add(w.click(p, rand.New(rand.NewPCG(w.seed, uint64(2000+i))), end)) })
	}
	for i := range cheats {
		work.Go(func() { cheats[i].play(end) })
	}
	work.Go(func() { got.LongStalls = w.longStalls(links, end) })
	inView := 0.0 // entity-seconds
	for ; time.Now().Before(end); time.Sleep(time.Second) {
		for _, p := range players {
			self := p.Self()
			for _, e := range p.Entities() {
				if e != self && !e.Distant() {
					inView++
				}
			}
		}
	}
	bytes += downBytes(links)
	work.Wait()

	s.do(func(*scene) {
		seconds := walkers * w.length.Seconds()
		got.Moves, got.RegionCells = moves.Load(), len(w.region)
		got.MeanInView, got.BytesPerS, got.BytesVsStreaming = inView/seconds, bytes/seconds, bytes/(inView*20*15)
		for i := 0; i < len(judges) && !w.byArrival; i++ {
			j, name := &judges[i], tricks[i].name
			walked := (j.furthest - j.first) / w.course.speed()
			t.Logf("%-23s gained %.3f s, made %.0f s of way, and was refused %d times", name, j.gain, walked, j.refused)
			if got.CheatRefusals += j.refused; j.gain > got.CheatGain {
				got.CheatGain, got.BestCheat = j.gain, name
			}
			if j.inWall > 0 || !fullLength() && walked < w.length.Seconds()/4 {
				t.Errorf("%s was in a wall on %d ticks, or hardly walked", name, j.inWall)
			}
		}
		began = time.Time{}
	})
	return got
}

// click asks for a new path every 2 s on average, and returns how often.
func (w *walk) click(p *clientworld.World[costume], random *rand.Rand, end time.Time) (moves int64) {
	for {
		wait := 1 + time.Duration(random.ExpFloat64()*float64(2*time.Second))
		if time.Until(end) < wait {
			return moves
		}
		time.Sleep(wait)
		self := p.Self()
		if self == nil {
			continue
		}
		var goal world.Point
		for try, here := 0, self.Pose(time.Now()).Point; try == 0 || try < 200 && motion.Span(here, goal) > clickReach; try++ {
			goal = middle(w.region[random.IntN(len(w.region))])
		}
		goal.X, goal.Y = goal.X+0.9*(random.Float64()-0.5), goal.Y+0.9*(random.Float64()-0.5)
		if p.WalkTo(goal) == nil {
			moves++
		}
	}
}

// delay is the longest flight of a packet.
func (w *walk) delay() time.Duration { return (w.profile.RTT + w.profile.Jitter) / 2 }

// longStalls counts the gaps in the uplinks' capacity that, with the flight,
// outlast the window. It does not look at what was sent. It goes on a little
// beyond the end, for the moves that are then on their way.
func (w *walk) longStalls(links []*netsim.Link, end time.Time) (stalls int) {
	if w.profile.UpTrace == nil {
		return 0
	}
	type gap struct {
		capacity int64
		since    time.Time
		counted  bool
	}
	gaps := make([]gap, len(links))
	for ; time.Since(end) < walkWindow; time.Sleep(20 * time.Millisecond) {
		for i, link := range links {
			g := &gaps[i]
			if capacity := link.Stats().Up.Capacity; capacity != g.capacity || g.since.IsZero() {
				*g = gap{capacity: capacity, since: time.Now()}
			} else if !g.counted && time.Since(g.since)+w.delay() > walkWindow {
				g.counted = true
				stalls++
			}
		}
	}
	return stalls
}

// downBytes counts datagrams, lost or not, and streams.
func downBytes(links []*netsim.Link) (bytes float64) {
	for _, link := range links {
		down := link.Stats().Down
		bytes += float64(down.Sent.Bytes + down.StreamBytes)
	}
	return bytes
}

package lab

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/motion"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/worldpack"
	"github.com/evenstep/evenstep/sim/grid"
	"github.com/evenstep/evenstep/world"
)

// A trick is a way to lie about a walk along the course.
type trick struct {
	name   string
	stream bool
	fast   float64 // by which share its clock runs fast
	lead   int64   // ms by which its stamps are in the future
	banks  bool    // it stands for a window, then says that it has been walking
	nudge  float64 // cells that it adds to each request
	walls  bool
}

func tricks() (all []trick) {
	for _, t := range []trick{
		{name: "fast clock", fast: 0.3},
		{name: "future stamps", lead: 60_000, fast: 0.05},
		{name: "wall walking", walls: true},
		{name: "back-dating", banks: true},
		{name: "nudging", nudge: 1.9 / motion.Unit},
		{name: "banking", banks: true, fast: 0.5, nudge: 1.9 / motion.Unit},
	} {
		stream := t
		stream.name, stream.stream = t.name+" by stream", true
		all = append(all, t, stream)
	}
	return all
}

// A cheat is a client without the game's code. It knows the server's clock and
// its own delay exactly.
type cheat struct {
	trick
	course *course
	cells  *grid.Map
	delay  int64 // the longest way up, in ms

	mu       sync.Mutex
	seat     *client.Seat
	origin   int64
	in       worldpack.Input
	update   worldpack.Update
	start    motion.Spot // of the epoch
	progress float64     // that it has claimed
	stamp    int64       // at which it has
	skew     float64     // of its clock, in ms
	restAt   int64       // when it next stands, or tries a wall
	standing bool
}

func (c *cheat) listen(cl *client.Client) {
	client.On(cl, func(welcome *syspb.WorldWelcome, seat *client.Seat) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.seat, c.origin, c.in = seat, welcome.OriginMs, worldpack.Input{Generation: uint8(welcome.Generation)}
	})
	client.On(cl, func(update *syspb.WorldUpdate, _ *client.Seat) {
		c.mu.Lock()
		defer c.mu.Unlock()
		u, in := &c.update, &c.in
		if !u.Parse(update.Packed) || u.Generation != in.Generation || u.Number <= in.Applied {
			return
		}
		if in.Applied = u.Number; u.Own != nil && u.Own.Epoch != in.Epoch {
			end := u.Own.End()
			in.Epoch, in.First, in.Moves = u.Own.Epoch, 1, nil
			c.start, c.stamp, c.skew, c.standing = end.Spot, u.Own.Floor, 0, false
			c.progress = c.course.locate(world.Pose{Point: end.Point(), Facing: end.Facing.Radians()}, c.progress)
		}
		heard := min(u.Heard+1-min(in.First, u.Heard+1), uint64(len(in.Moves)))
		in.First, in.Moves = in.First+heard, in.Moves[heard:]
	})
}

const cheatGap = 110 // ms: just over the least interval

func (c *cheat) play(end time.Time) {
	for ; time.Now().Before(end); time.Sleep(cheatGap * time.Millisecond) {
		c.mu.Lock()
		if c.in.Epoch != 0 {
			c.act(time.Now().UnixMilli() - c.origin)
		}
		if c.seat != nil {
			_ = c.seat.Send(&syspb.WorldInput{Packed: c.in.Append(nil)}) // one more lost packet
		}
		c.mu.Unlock()
	}
}

func (c *cheat) act(now int64) {
	const roundMs = 6000 // of walking between two rests
	window := walkWindow.Milliseconds()
	oldest := now + c.delay - window + 1
	c.skew += c.fast * cheatGap
	switch {
	case c.standing && now < c.restAt+window+500:
		return
	case c.standing:
		c.standing, c.restAt, c.stamp = false, now+roundMs, max(c.stamp+cheatGap, oldest)
		if c.walls {
			c.stamp = max(c.stamp, now)
			c.cross()
			return
		}
		if !c.stream {
			c.request()
		}
	case (c.banks || c.walls) && now >= c.restAt:
		c.standing, c.restAt = true, now
		if !c.stream && c.begun() {
			c.advance(cheatGap)
			c.send(c.here())
		}
		return
	case !c.begun():
		if c.stamp = max(c.stamp, oldest); c.lead > 0 {
			c.stamp = now + c.lead
		}
		if !c.stream {
			c.request()
		}
	}
	for clock := now + c.lead + int64(c.skew); c.stamp+cheatGap <= clock && len(c.in.Moves) < 60; {
		if c.advance(cheatGap); !c.stream {
			c.request()
		}
	}
}

func (c *cheat) begun() bool { return c.in.First > 1 || len(c.in.Moves) > 0 }

func (c *cheat) here() motion.Spot {
	if !c.begun() {
		return c.start
	}
	s, _ := c.course.at(c.progress)
	return s
}

// advance walks for so many ms. A stream claims each corner, and where it ends up.
func (c *cheat) advance(ms int64) {
	goal, until := c.progress+c.course.speed()*float64(ms)/1000+c.nudge, c.stamp+ms
	for c.stream && c.progress < goal {
		_, next := c.course.at(c.progress)
		if c.progress, c.stamp = min(next, goal), c.stamp+motion.ClaimGap; c.progress == goal {
			c.stamp = max(c.stamp, until)
		}
		s, _ := c.course.at(c.progress)
		c.send(s)
	}
	c.progress, c.stamp = goal, max(c.stamp, until)
}

// request sends the path for the next three seconds. It does not start just
// beyond a corner, since to cut that is legal and would count as a gain.
func (c *cheat) request() {
	if _, corner := c.course.at(c.progress - 3.0/motion.Unit); corner < c.progress && c.begun() {
		return
	}
	path := []motion.Spot{c.here()}
	for p := c.progress; p < c.progress+3*c.course.speed(); {
		_, p = c.course.at(p)
		s, _ := c.course.at(p)
		path = append(path, s)
	}
	c.send(path...)
}

// cross asks to go through a wall: to a point ahead on the course if one is
// behind a wall and within a second's walk, and otherwise off the map.
func (c *cheat) cross() {
	here := c.here()
	beyond := motion.Spot{X: -motion.Unit, Y: here.Y}
	for p := c.progress; p < c.progress+c.course.lap()/3; p += 0.25 {
		s, _ := c.course.at(p)
		if !motion.Clear(&grid.Terrain{Map: c.cells}, here, s) && (!c.stream || motion.Length(here, s) < c.course.speed()*motion.Unit) {
			beyond = s
		}
	}
	if c.stream {
		c.send(beyond)
	} else {
		c.send(here, beyond)
	}
}

func (c *cheat) send(spots ...motion.Spot) {
	c.in.Moves = append(c.in.Moves, motion.Move{Time: c.stamp, Spots: slices.Clone(spots), Claim: c.stream})
}

// A judge follows one cheat on the server.
type judge struct {
	entity             *actor
	progress, furthest float64
	first              float64
	behind             float64 // the least that the cheat has been ahead, in seconds
	gain               float64 // over the best interval
	refused, inWall    int
}

func (j *judge) start(c *course) {
	j.progress = c.locate(j.entity.Pose(), j.progress)
	j.first, j.furthest, j.behind = j.progress, j.progress, math.Inf(1)
}

// sample counts only new ground: to be put back and walk a stretch again gains nothing.
func (j *judge) sample(c *course, cells *grid.Map, elapsed time.Duration) {
	pose := j.entity.Pose()
	if at := motion.Vec(pose.Point); !cells.Clear(at, at) {
		j.inWall++
	}
	j.progress = c.locate(pose, j.progress)
	j.furthest = max(j.furthest, j.progress)
	ahead := j.furthest/c.speed() - elapsed.Seconds()
	j.behind = min(j.behind, ahead)
	j.gain = max(j.gain, ahead-j.behind)
}

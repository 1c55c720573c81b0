package peerplay

import (
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/referee"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/sim"
)

// courtesy is how long the others have to report once someone has claimed an end.
// It is over reportEvery, so that a history made up with hindsight meets the one
// that was played.
const courtesy = 5 * lockstep.Second / 2

// A docket is the state of the search for a result.
type docket struct {
	truth   *referee.Findings // of the last re-simulation
	running bool
	changed uint64 // the first tick that has changed while it ran
	doubt   bool   // two hashes differ beyond the truth
	claimed bool   // there is word of an end, since claimAt
	claimAt int64
	ending  lockstep.Ending // what it ends as, unless the ledger has a result
	final   bool            // the truth was sought after ending was set
}

func (d *docket) result() *lockstep.Result {
	if d.truth == nil {
		return nil
	}
	return d.truth.Result
}

func (d *docket) ticks() uint64 {
	if d.truth == nil {
		return 0
	}
	return d.truth.Ticks
}

func (u *Umpire) every() uint64 { return uint64(u.rules.HashEvery) }

// takeClaims takes only those for ticks whose inputs the player has shown to be
// the ledger's, so an honest player's are always true.
func (u *Umpire) takeClaims(place int, report *syspb.PeerReport) {
	s, proven := &u.seats[place], u.head()
	if s.named {
		return
	}
	for i := range u.places {
		proven = min(proven, u.places[i].covers(s.matched[i]))
	}
	for i, hash := range report.Hashes {
		tick := uint64(report.FirstHash) + uint64(i)*u.every()
		if tick >= proven || !lockstep.Hashed(tick, u.rules.HashEvery) {
			break
		}
		n := int(tick / u.every())
		if s.hashes = append(s.hashes, make([]uint64, max(0, n+1-len(s.hashes)))...); s.hashes[n] == 0 {
			s.hashes[n] = hash
		}
		if tick < u.docket.ticks() && s.hashes[n] != 0 && s.hashes[n] != u.docket.truth.Hashes[n].Hash {
			u.name(place, WrongState, tick)
			return
		}
		if _, _, differ := u.votes(n); differ && u.docket.result() == nil {
			u.docket.doubt = true
		}
	}
	if r := report.Result; r.GetTicks() > 0 && uint64(r.Ticks) <= proven && len(r.Data) <= sim.MaxEventSize && s.result.Ticks == 0 {
		s.result = lockstep.Result{Ticks: uint64(r.Ticks), Hash: r.Hash, Kind: uint16(r.Kind), Data: string(r.Data)}
		u.judgeResult(place)
	}
}

// votes returns what the players say of the nth hashed tick.
func (u *Umpire) votes(n int) (hash uint64, count int, differ bool) {
	for i := range u.seats {
		if s := &u.seats[i]; n < len(s.hashes) && s.hashes[n] != 0 {
			hash, count, differ = s.hashes[n], count+1, differ || count > 0 && hash != s.hashes[n]
		}
	}
	return hash, count, differ
}

func (u *Umpire) judgeResult(place int) {
	claim, truth := u.seats[place].result, u.docket.result()
	if claim.Ticks > 0 && (truth != nil && claim != *truth || truth == nil && claim.Ticks <= u.docket.ticks()) {
		u.name(place, WrongState, min(claim.Ticks, u.docket.ticks())-1)
	}
}

// revise forgets what was said or found of the ticks from one that has changed.
func (u *Umpire) revise(tick uint64) {
	d := &u.docket
	if d.changed = min(d.changed, tick); d.ticks() > tick {
		d.truth, d.final = nil, false
	}
	for i := range u.seats {
		s := &u.seats[i]
		if s.hashes = s.hashes[:min(len(s.hashes), int(tick/u.every()))]; s.result.Ticks > tick {
			s.result = lockstep.Result{}
		}
	}
}

// A Verdict is how a match has ended. It has a Basis if it is Finished.
type Verdict struct {
	lockstep.End
	Basis referee.Basis
}

// Settle returns the verdict, if it is time for one. If it takes a re-simulation
// instead, Settle returns the ticks for that once, and waits for Learn.
func (u *Umpire) Settle() (_ Verdict, appeal *lockstep.History) {
	d := &u.docket
	if d.running || u.end != nil {
		return Verdict{}, nil
	}
	var claims []lockstep.Result
	played, silent := 0, false
	for i := range u.seats {
		s, pl := &u.seats[i], &u.places[i]
		if pl.term() > 0 {
			played++
		}
		if s.result.Ticks > 0 {
			claims = append(claims, s.result)
		} else if pl.playing() && !s.gone && !s.named {
			silent = true
		}
	}
	if !d.claimed {
		d.claimAt = u.now
	}
	d.claimed = claims != nil || d.result() != nil
	heard := d.ending != 0 || d.claimed && (!silent || u.now-d.claimAt >= courtesy)
	switch {
	case heard && d.result() != nil:
		return Verdict{lockstep.End{Ending: lockstep.Finished, Result: *d.result()}, referee.Simulated}, nil
	case d.final:
		return Verdict{End: lockstep.End{Ending: d.ending, Result: lockstep.Result{Ticks: d.ticks()}}}, nil
	case !d.doubt && !heard:
		return Verdict{}, nil
	case !d.doubt && played > 1 && u.unanimous(claims):
		return Verdict{lockstep.End{Ending: lockstep.Finished, Result: claims[0]}, referee.Unanimous}, nil
	}
	d.running, d.doubt, d.changed, d.final = true, false, forever, d.ending != 0
	return Verdict{}, u.History()
}

// unanimous takes a claim from everyone who played, so that one honest player is
// enough to keep a false end from standing.
func (u *Umpire) unanimous(claims []lockstep.Result) bool {
	for i := range u.seats {
		if u.places[i].term() > 0 && u.seats[i].result.Ticks == 0 {
			return false
		}
	}
	return len(slices.Compact(claims)) == 1
}

// Learn takes what a re-simulation has found, and names whoever said otherwise.
func (u *Umpire) Learn(found *referee.Findings) {
	d := &u.docket
	if d.running = false; d.changed < found.Ticks {
		d.doubt, d.final = true, false
		return
	}
	d.truth = found
	for i := range u.seats {
		for n, hash := range u.seats[i].hashes {
			if n < len(found.Hashes) && hash != 0 && hash != found.Hashes[n].Hash {
				u.name(i, WrongState, found.Hashes[n].Tick)
				break
			}
		}
		u.judgeResult(i)
	}
}

// Claimed reports whether there is word of an end.
func (u *Umpire) Claimed() bool { return u.docket.claimed }

// Ticks returns how many are complete.
func (u *Umpire) Ticks() uint64 { return u.head() }

// History returns the complete ticks, for another goroutine to read.
func (u *Umpire) History() *lockstep.History {
	rules := u.rules
	history, before, tick := lockstep.NewHistory(&rules, 0), rules.NewTick(), rules.NewTick()
	for n := range u.head() {
		u.assemble(n, &tick.Inputs)
		history.Append(&before.Inputs, tick)
		before, tick = tick, before
	}
	return history
}

// Hashes returns those that the server has simulated, and after them those on
// which two or more players agree.
func (u *Umpire) Hashes() (hashes []referee.Hash) {
	if truth := u.docket.truth; truth != nil {
		hashes = slices.Clone(truth.Hashes)
	}
	for n := len(hashes); uint64(n) < u.head()/u.every(); n++ {
		if hash, count, differ := u.votes(n); count > 1 && !differ {
			hashes = append(hashes, referee.Hash{Tick: uint64(n+1)*u.every() - 1, Hash: hash})
		}
	}
	return hashes
}

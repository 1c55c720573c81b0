package referee

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/sumgame"
	"github.com/evenstep/evenstep/sim"
)

// A bench has a match that truly ends after 25 ticks, of which 30 have closed.
type bench struct {
	*Referee
	tick   *lockstep.Tick
	rerun  Rerun
	truth  *Findings
	log    []string
	reruns int
	hashes []uint64 // their ticks
}

func newBench(players int, live bool) *bench {
	rules := lockstep.Rules{Players: players, InputSize: 3, Rate: 10, HashEvery: 10}
	b := &bench{tick: rules.NewTick()}
	b.rerun = Rerun{
		Program: sumgame.Game, Setup: sim.Setup{Players: int32(players), Data: sumgame.Data(25, 0)},
		Rules: rules, History: lockstep.NewHistory(&rules, 0),
	}
	var machine sim.Machine
	if live {
		machine, _ = sumgame.Game.Open(b.rerun.Setup)
	}
	b.Referee = New(rules, machine, func(d Desync) { b.log = append(b.log, fmt.Sprint(d)) })
	b.OnHash = func(tick, _ uint64) { b.hashes = append(b.hashes, tick) }
	b.pass(30)
	b.truth, _ = b.rerun.Run()
	return b
}

func (b *bench) pass(ticks int) {
	for range ticks {
		b.rerun.History.Append(&b.rerun.Rules.NewTick().Inputs, b.tick)
		if err := b.Tick(&b.tick.Inputs); err != nil {
			panic(err)
		}
		if b.tick.Number++; b.Appeal() {
			b.reruns++
			b.Learn(b.truth)
		}
	}
}

// A "t" is the true hash, another letter a false one, and a dot is silence.
func TestOnlyTheServersRunNamesAnyone(t *testing.T) {
	for votes, want := range map[string]string{
		"ttt": "0 [] [9]", "tt.": "0 [] [9]", "t.": "0 [] []", "tt..": "0 [] []", "xx": "0 [] [9]",
		"txt": "1 [{9 [1]}] [9 19]", "tx": "1 [{9 [1]}] [9 19]", "xxt": "1 [{9 [0 1]}] [9 19]", "xy.": "1 [{9 [0 1]}] [9 19]",
	} {
		b := newBench(len(votes), false)
		for place, vote := range votes {
			if vote != '.' {
				b.Hashes(place, 9, []uint64{b.truth.Hashes[0].Hash + uint64(vote-'t')})
				b.Hashes(place, 9, []uint64{1})  // second thoughts
				b.Hashes(place, 39, []uint64{1}) // not closed
			}
		}
		if b.pass(400); fmt.Sprint(b.reruns, b.log, b.hashes) != want {
			t.Errorf("%s: got %d %v %v, want %s", votes, b.reruns, b.log, b.hashes, want)
		}
	}
}

// A "t" claims the truth, an "x" another result, and an "e" an early end. A dot
// is away, a plus plays on, and a minus has played on and is now away. A slash
// has left, and an "r" has replaced one who left and claims as an "x" does.
func TestResults(t *testing.T) {
	for claims, want := range map[string][2]string{ // by vote, and provisionally
		"tt":   {"unanimous true []", "unanimous true []"},
		"xx":   {"unanimous false []", "unanimous false []"},
		"tt.":  {"simulated true []", "simulated true []"},
		"xx.":  {"simulated true [0 1]", "simulated true [0 1]"},
		"xx/":  {"simulated true [0 1]", "simulated true [0 1]"},
		"ee.":  {"simulated true [0 1]", "simulated true [0 1]"},
		"ee/":  {"simulated true [0 1]", "simulated true [0 1]"},
		"xxr":  {"simulated true [0 1 2]", "simulated true [0 1 2]"},
		"tt..": {"simulated true []", "simulated true []"},
		"ttx":  {"simulated true [2]", "majority true []"},
		"xxt":  {"simulated true [0 1]", "majority false []"},
		"eet":  {"simulated true [0 1]", "simulated true [0 1]"},
		"ee+":  {"simulated true [0 1]", "simulated true [0 1]"},
		"x":    {"simulated true [0]", "unconfirmed false []"},
		"tx":   {"simulated true [1]", "tied"},
		"e.":   {"simulated true [0]", "simulated true [0]"},
		"t+":   {"simulated true []", "simulated true []"},
		"t-":   {"simulated true [1]", "simulated true [1]"},
		"++":   {"simulated true []", "none false []"},
	} {
		for mode, want := range want {
			b := newBench(len(claims), false)
			b.Provisional = mode == 1
			for place, claim := range claims {
				result := *b.truth.Result
				switch claim {
				case 'r':
					b.Admit(place)
					fallthrough
				case 'x':
					result.Data = "forged"
				case 'e':
					result.Ticks = 15
				case '-':
					b.Hashes(place, 29, []uint64{1})
				}
				if claim >= 'a' {
					b.Claim(place, result)
					b.Claim(place, lockstep.Result{Ticks: 15, Data: "second thoughts"})
				} else if claim == '/' {
					b.tick.Presence[place] = sim.Vacant
				} else if claim != '+' {
					b.tick.Presence[place] = sim.Away
				}
			}
			got := ""
			for waited := 0; waited < 200 && got == ""; waited++ {
				if v, settled := b.Settle(waited > 100); v.Tied {
					got = "tied"
				} else if settled {
					got = fmt.Sprint(v.Basis, " ", v.Result == *b.truth.Result, " ", b.named.list())
				}
				b.pass(1)
			}
			if got != want {
				t.Errorf("%s, provisional %t: got %q, want %q", claims, b.Provisional, got, want)
			}
		}
	}
}

func TestALiveServerStillHearsTheLastReports(t *testing.T) {
	b := newBench(3, true)
	b.Hashes(0, 9, []uint64{b.truth.Hashes[0].Hash, 1})
	b.Claim(1, *b.truth.Result)
	if _, settled := b.Settle(false); settled {
		t.Error("it did not wait for the third")
	}
	b.Claim(2, lockstep.Result{Ticks: 25})
	if v, settled := b.Settle(false); !settled || v.Result != *b.truth.Result || strings.Join(b.log, "") != "{19 [0]}{24 [2]}" || b.Right(0) != 10 {
		t.Errorf("%+v, desyncs %v", v, b.log)
	}
}

func TestANewcomerDoesNotAnswerForTheirForerunner(t *testing.T) {
	b := newBench(2, false)
	b.Hashes(0, 9, []uint64{b.truth.Hashes[0].Hash})
	b.Hashes(1, 9, []uint64{1})
	b.Claim(1, lockstep.Result{Ticks: 12})
	b.Admit(1)
	if b.pass(100); b.reruns != 1 || len(b.log) > 0 {
		t.Errorf("%d reruns, desyncs %v", b.reruns, b.log)
	}
}

func TestARerunThatGoesOnFindsWhatAWholeOneDoes(t *testing.T) {
	rules, random := lockstep.Rules{Players: 2, InputSize: 3, Rate: 30, HashEvery: 30}, rand.New(rand.NewPCG(1, 1))
	r := Rerun{Program: sumgame.Game, Setup: sim.Setup{Players: 2, Data: sumgame.Data(5000, 0)}, Rules: rules, FrameEvery: 1000}
	history, before := lockstep.NewHistory(&rules, 0), rules.NewTick()
	var pieces []Hash
	for n := range 5100 {
		tick := rules.NewTick()
		tick.Held[random.IntN(6)] = byte(n)
		history.Append(&before.Inputs, tick)
		if before = tick; n%850 == 849 {
			r.History = history.Clone()
			f, _ := r.Run()
			pieces, r.From = append(pieces, f.Hashes...), f.Last
		}
	}
	r.From, r.Want = &State{Tick: 4000}, []uint64{7, 5050} // which makes it start afresh
	whole, err := r.Run()
	if err != nil || !slices.Equal(whole.Hashes, pieces) || whole.Result.Ticks != 5000 || len(whole.Frames) != 5 || len(whole.Wanted) != 1 {
		t.Errorf("%v, %+v", err, whole)
	}
}

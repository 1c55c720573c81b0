package lineup

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"
)

var anywhere = []Route{{}}

func rules(teams, size int) Rules {
	return Rules{Teams: teams, TeamSize: size, Timeout: 2 * time.Minute, Rating: Window{Start: 100, PerSecond: 25}, Latency: Window{Start: 60, PerSecond: 10}}
}

// parties returns tickets of equal rating, the oldest first.
func parties(sizes ...int) (tickets []Ticket) {
	for i, size := range sizes {
		tickets = append(tickets, Ticket{Since: time.Duration(i), Size: size, Routes: anywhere})
	}
	return tickets
}

func members(m Match) []int { return slices.Sorted(slices.Values(slices.Concat(m.Teams...))) }

func crowd(rng *rand.Rand, n, largest int, now time.Duration) []Ticket {
	tickets := make([]Ticket, n)
	for i := range tickets {
		t := &tickets[i]
		*t = Ticket{Since: now - time.Duration(rng.ExpFloat64()*15e9), Size: 1, Rating: math.Round(1500 + 400*rng.NormFloat64()), Version: fmt.Sprint(rng.IntN(2))}
		if rng.IntN(3) == 0 {
			t.Size += rng.IntN(largest)
		}
		latency := 0.0
		for _, region := range rng.Perm(3)[:1+rng.IntN(3)] {
			latency += 100 * rng.Float64()
			t.Routes = append(t.Routes, Route{fmt.Sprint(region), latency})
		}
	}
	return tickets
}

func TestEveryRoundKeepsTheRules(t *testing.T) {
	t.Parallel()
	var full, short, filled int
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 0))
		r, now := rules(1+rng.IntN(4), 1+rng.IntN(8)), time.Hour
		if rng.IntN(2) == 0 {
			r.ShortAfter, r.MinTeamSize = 20*time.Second, rng.IntN(r.TeamSize+1)
		}
		tickets := crowd(rng, rng.IntN(200), r.TeamSize+1, now)
		offers, left := make([]Offer, rng.IntN(8)), [8][]int{}
		for i := range offers {
			offers[i] = Offer{now - time.Duration(rng.Int64N(9e9)), []int{rng.IntN(3), rng.IntN(3)}, 1500, fmt.Sprint(rng.IntN(2)), fmt.Sprint(rng.IntN(3))}
			left[i] = slices.Clone(offers[i].Places)
		}
		require := func(ok bool, rule string) {
			if !ok {
				t.Fatalf("seed %d: %s", seed, rule)
			}
		}
		window := func(start, rate float64, since time.Duration) float64 { return start + rate*(now-since).Seconds() }
		used := make(map[int]bool)
		use := func(i int, version, region string) Ticket {
			ticket := tickets[i]
			require(!used[i], "a ticket is used twice")
			used[i] = true
			require(ticket.Version == version, "versions differ")
			require(now-ticket.Since < r.Timeout, "a ticket is used after its time")
			require(slices.ContainsFunc(ticket.Routes, func(route Route) bool {
				return route.Region == region && route.Latency <= window(60, 10, ticket.Since)
			}), "a region is too far")
			return ticket
		}
		matches, fills := Round(r, now, tickets, offers)
		for _, m := range matches {
			require(len(m.Teams) == r.Teams, "a team is missing")
			fewest, oldest := r.TeamSize, now
			all := members(m)
			for _, team := range m.Teams {
				players := 0
				for _, i := range team {
					a := use(i, m.Version, m.Region)
					players, oldest = players+a.Size, min(oldest, a.Since)
					for _, j := range all {
						require(math.Abs(a.Rating-tickets[j].Rating) <= window(100, 25, a.Since), "a ticket does not accept another")
					}
				}
				require(players <= r.TeamSize, "a team is too large")
				fewest = min(fewest, players)
			}
			if fewest == r.TeamSize {
				full++
				continue
			}
			short++
			require(r.ShortAfter > 0 && now-oldest >= r.ShortAfter && fewest >= r.MinTeamSize, "a team is too small")
		}
		for _, f := range fills {
			o := offers[f.Offer]
			ticket := use(f.Ticket, o.Version, o.Region)
			left[f.Offer][f.Team] -= ticket.Size
			require(left[f.Offer][f.Team] >= 0, "an offer is overfilled")
			require(math.Abs(ticket.Rating-o.Rating) <= window(100, 25, max(ticket.Since, o.Since)), "an offer is out of the window")
			filled++
		}
		if seed%8 != 0 {
			continue
		}
		again, fillsAgain := Round(r, now, tickets, offers)
		require(reflect.DeepEqual(matches, again) && slices.Equal(fills, fillsAgain), "the same arguments give another result")
	}
	if min(full, short, filled) < 200 {
		t.Errorf("only %d full matches, %d short ones and %d fills were checked", full, short, filled)
	}
}

// fits reports, by trying everything, whether some of the sizes fill the rooms exactly.
func fits(sizes, rooms []int) bool {
	if slices.Max(rooms) == 0 || len(sizes) == 0 {
		return slices.Max(rooms) == 0
	}
	for i := range rooms {
		if after := slices.Clone(rooms); after[i] >= sizes[0] {
			if after[i] -= sizes[0]; fits(sizes[1:], after) {
				return true
			}
		}
	}
	return fits(sizes[1:], rooms)
}

func TestTheOldestIsMatchedWheneverThePartiesFit(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		r, sizes := rules(2, 2+rng.IntN(5)), make([]int, 2+rng.IntN(8))
		for i := range sizes {
			sizes[i] = 1 + rng.IntN(r.TeamSize)
		}
		matches, _ := Round(r, time.Second, parties(sizes...), nil)
		got := len(matches) > 0 && members(matches[0])[0] == 0
		if want := fits(sizes[1:], []int{r.TeamSize - sizes[0], r.TeamSize}); got != want {
			t.Fatalf("seed %d: parties %v in teams of %d gave %v", seed, sizes, r.TeamSize, matches)
		}
	}
}

func TestTwoTeamsAreAsEvenAsTheyCanBe(t *testing.T) {
	t.Parallel()
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 2))
		tickets := parties([][]int{{1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, {2, 1, 1, 3, 1, 2}}[seed%2]...)
		total := 0.0
		for i := range tickets {
			tickets[i].Rating = float64(rng.IntN(100))
			total += tickets[i].Rating * float64(tickets[i].Size)
		}
		difference := func(in func(int) bool) float64 {
			players, sum := 0, 0.0
			for i, ticket := range tickets {
				if in(i) {
					players, sum = players+ticket.Size, sum+ticket.Rating*float64(ticket.Size)
				}
			}
			return math.Abs(total-2*sum) + 1e6*math.Abs(float64(players-5))
		}
		best := math.Inf(1)
		for mask := range 1 << len(tickets) {
			best = min(best, difference(func(i int) bool { return mask>>i&1 == 1 }))
		}
		matches, _ := Round(rules(2, 5), time.Second, tickets, nil)
		if got := difference(func(i int) bool { return slices.Contains(matches[0].Teams[0], i) }); got != best {
			t.Fatalf("seed %d: the teams differ by %v, and could by %v", seed, got, best)
		}
	}
}

func TestLargeTeamsAreEvenedOutToo(t *testing.T) {
	t.Parallel()
	tickets := parties(slices.Repeat([]int{1}, 48)...)
	for i := range tickets {
		tickets[i].Rating = float64(2 * i)
	}
	matches, _ := Round(rules(3, 16), time.Second, tickets, nil)
	for _, team := range matches[0].Teams {
		if mean := (&round{tickets: tickets}).load(team...).mean(); math.Abs(mean-47) > 1 {
			t.Errorf("a team's mean is %v, and the match's 47", mean)
		}
	}
}

func TestAShortHandedMatchWaitsAndThenSpreadsItsPlayers(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		least       int
		sizes, want []int
	}{
		{0, []int{1}, []int{0, 1}},
		{1, []int{1}, nil},
		{0, []int{1, 1}, []int{1, 1}},
		{0, []int{3, 1, 1}, []int{2, 3}},
		{2, []int{1, 1, 1}, nil},
		{2, []int{1, 1, 1, 1}, []int{2, 2}},
		{0, slices.Repeat([]int{1}, 13), []int{6, 7}},
	} {
		r, tickets := rules(2, 12), parties(c.sizes...)
		r.ShortAfter, r.MinTeamSize = 10*time.Second, c.least
		if early, _ := Round(r, r.ShortAfter-1, tickets, nil); early != nil {
			t.Errorf("%v started early", c)
		}
		var got []int
		matches, _ := Round(r, r.ShortAfter, tickets, nil)
		for _, m := range matches {
			for _, team := range m.Teams {
				got = append(got, (&round{tickets: tickets}).load(team...).players)
			}
		}
		if slices.Sort(got); !slices.Equal(got, c.want) {
			t.Errorf("%v gave teams of %v", c, got)
		}
	}
}

func TestWindowsWidenUntilBothAccept(t *testing.T) {
	t.Parallel()
	near := []Route{{"eu", 20}, {"us", 160}}
	for _, c := range []struct {
		name string
		a, b Ticket
		at   time.Duration
	}{
		{"rating", Ticket{Routes: near}, Ticket{Since: 10 * time.Second, Rating: 200, Routes: near}, 14 * time.Second},
		{"latency", Ticket{Routes: near}, Ticket{Routes: []Route{{"us", 30}}}, 10 * time.Second},
	} {
		c.a.Size, c.b.Size = 1, 1
		before, _ := Round(rules(2, 1), c.at-time.Millisecond, []Ticket{c.a, c.b}, nil)
		after, _ := Round(rules(2, 1), c.at, []Ticket{c.a, c.b}, nil)
		if len(before) != 0 || len(after) != 1 {
			t.Errorf("%s: %v just before %v, and %v then", c.name, before, c.at, after)
		}
	}
	if got := (Window{1, 1, 5}).At(time.Hour); got != 5 {
		t.Errorf("a window grew to %v, past its Max", got)
	}
}

func TestTheOldestAreServedFirstAndOffersBeforeNewMatches(t *testing.T) {
	t.Parallel()
	tickets := parties(1, 1, 1, 1)
	slices.Reverse(tickets)
	matches, fills := Round(rules(2, 1), time.Second, tickets, []Offer{{Places: []int{0, 1}}})
	if !slices.Equal(fills, []Fill{{Ticket: 3, Team: 1}}) || len(matches) != 1 || !slices.Equal(members(matches[0]), []int{1, 2}) {
		t.Errorf("got %v and %v", matches, fills)
	}
}

func TestAnOutlierDoesNotStarveAmongNewcomersWhoSuitEachOther(t *testing.T) {
	t.Parallel()
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 3))
		r := rules(2, 1+rng.IntN(5))
		tickets := []Ticket{{Size: 1 + rng.IntN(r.TeamSize), Rating: 2500, Routes: anywhere}}
		for now := time.Second; len(tickets) > 0 && tickets[0].Since == 0; now += time.Second {
			if now >= r.Timeout {
				t.Fatalf("seed %d: the outlier timed out", seed)
			}
			for range 4 * r.TeamSize {
				tickets = append(tickets, Ticket{Since: now, Size: 1, Rating: 1000 + 50*rng.Float64(), Routes: anywhere})
			}
			matches, _ := Round(r, now, tickets, nil)
			for _, m := range matches {
				for _, i := range members(m) {
					tickets[i].Size = 0
				}
			}
			if tickets = slices.DeleteFunc(tickets, func(t Ticket) bool { return t.Size == 0 }); len(tickets) > 4*r.TeamSize {
				t.Fatalf("seed %d: %d tickets are held up", seed, len(tickets))
			}
		}
	}
}

func TestCrowdsThatCannotBeMatchedDoNotKeepOthersWaiting(t *testing.T) {
	t.Parallel()
	// Each hundred has one player too few for a match, but for the youngest.
	var tickets []Ticket
	for i := range 41 * 100 {
		if i%100 > 0 || i >= 40*100 {
			tickets = append(tickets, Ticket{Since: time.Duration(i), Size: 1, Rating: float64(i/100) * 1e4, Routes: anywhere})
		}
	}
	if matches, _ := Round(rules(25, 4), time.Second, tickets, nil); len(matches) != 1 {
		t.Errorf("got %d matches", len(matches))
	}
}

// BenchmarkRound is one round of 50,000 tickets.
func BenchmarkRound(b *testing.B) {
	for _, c := range []struct {
		name   string
		rules  Rules
		adjust func(i int, t *Ticket)
	}{
		{"1v1", rules(2, 1), nil},
		{"5v5", rules(2, 5), nil},
		{"25x4", rules(25, 4), nil},
		{"50v50", rules(2, 50), nil},
		{"no ratings fit", rules(2, 5), func(i int, t *Ticket) { t.Rating = float64(i) * 1e4 }},
		{"no parties fit", rules(2, 5), func(i int, t *Ticket) { t.Size = 2 + 2*(i%2) }},
		{"no parties fit 25x4", rules(25, 4), func(_ int, t *Ticket) { t.Size = 3 }},
		{"too few fit 5v5", rules(2, 5), func(i int, t *Ticket) { t.Rating = float64(i/14) * 1e4 }},
		{"too few fit 25x4", rules(25, 4), func(i int, t *Ticket) { t.Rating = float64(i/200) * 1e4 }},
	} {
		b.Run(c.name, func(b *testing.B) {
			tickets := crowd(rand.New(rand.NewPCG(1, 4)), 50_000, min(c.rules.TeamSize, 5), time.Hour)
			for i := range tickets {
				if c.adjust != nil {
					c.adjust(i, &tickets[i])
				}
			}
			var matches []Match
			for b.Loop() {
				matches, _ = Round(c.rules, time.Hour, tickets, nil)
			}
			b.ReportMetric(float64(len(matches)), "matches")
		})
	}
}

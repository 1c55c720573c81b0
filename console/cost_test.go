package console

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/evenstep/evenstep/internal/inside"
)

// A crowd is a server with as many sessions as one takes by default, and more.
type crowd struct {
	inside.Operator
	sessions []inside.SessionInfo
}

func (c crowd) EachSession(visit func(*inside.SessionInfo)) {
	for i := range c.sessions {
		visit(&c.sessions[i])
	}
}

func crowded() *Console {
	var c crowd
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(20_000) {
		s := inside.SessionInfo{User: fmt.Sprintf("user%05d", i), Addr: netip.IPv6Loopback(), Backlog: i, Away: i == 19_998}
		s.Quality.RTT = time.Duration(20_000-i) * time.Millisecond
		c.sessions = append(c.sessions, s)
	}
	return &Console{operator: c}
}

func users(p page[session]) (ids []string) {
	for _, s := range p.Items {
		ids = append(ids, s.User)
	}
	return ids
}

func TestAPageOfACrowdIsRightAndDescribesFew(t *testing.T) {
	c := crowded()
	for _, test := range []struct {
		ask  question[query, page[session]]
		q    query
		want []string
	}{
		{askSessions, query{After: "user00100"}, []string{"user00101", "user00102", "user00103"}},
		{askSessions, query{Search: "777"}, []string{"user00777", "user01777", "user02777"}},
		{askLinks, query{}, []string{"user00000", "user00001", "user00002"}},
		{askLinks, query{By: "backlog"}, []string{"user19999", "user19997", "user19996"}},
		{askLinks, query{By: "loss"}, nil},
	} {
		var p page[session]
		test.q.Limit = 3
		allocations := testing.AllocsPerRun(1, func() { p, _ = test.ask.answer(c, t.Context(), test.q) })
		if !slices.Equal(users(p), test.want) || allocations > 500 {
			t.Errorf("%s %+v: %v with %v allocations, want %v", test.ask.name, test.q, users(p), allocations, test.want)
		}
	}
}

func TestAWindowReachesBackToTheOldestReadingInIt(t *testing.T) {
	var h history
	start := time.Unix(0, 0)
	for _, step := range [][2]int{{5, 0}, {20, 0}, {31, 5}, {34, 5}, {36, 20}, {500, 36}, {502, 500}} {
		at := start.Add(time.Duration(step[0]) * time.Second)
		if got := h.since(reading{at: at}, reading{at: start}).at.Unix(); got != int64(step[1]) {
			t.Errorf("at %d s the window starts at %d s, want %d", step[0], got, step[1])
		}
	}
}

func TestRefusalsInWorldsDoNotPushOutAFoul(t *testing.T) {
	var board inside.Board
	board.Watched.Store(true)
	board.NoteFoul(inside.Signal{User: "forger"})
	for i := range 1000 {
		board.NoteRefusal(inside.Signal{User: fmt.Sprint(i)})
	}
	if all := board.Cheats(); len(all) != 257 || !slices.ContainsFunc(all, func(s inside.Signal) bool { return s.User == "forger" }) {
		t.Errorf("the foul is not among these %d signals", len(all))
	}
}

package demo

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/wire"
	"github.com/evenstep/evenstep/world"
)

const (
	maxListed = 20
	// minBotsKept is how many recordings of bots people's do not push out.
	minBotsKept = 5
	spectator   = -1 // in place of a place
)

func hasPerson(b *pb.Bout) bool {
	return slices.ContainsFunc(b.Contenders, func(c *pb.Contender) bool { return c.Role == pb.Role_ROLE_PERSON })
}

func (t *town) listFights(m *evenstep.Member, _ *pb.FightListReq) (*pb.FightListRsp, error) {
	var live []*pb.Bout
	for _, b := range t.bouts {
		if b.match != nil {
			live = append(live, b.Bout)
		}
	}
	here := t.Player(m).Pose().Point
	rank := func(b *pb.Bout) float64 {
		const beyondAnyMap = 1 << 20
		distance := apart(here, world.Point{X: float64(b.Place.X), Y: float64(b.Place.Y)})
		if hasPerson(b) {
			return distance
		}
		return distance + beyondAnyMap
	}
	slices.SortFunc(live, func(a, b *pb.Bout) int { return cmp.Compare(rank(a), rank(b)) })
	return &pb.FightListRsp{Live: live[:min(len(live), maxListed)], Replays: slices.Clone(t.recordings)}, nil
}

// keep lists a recording, in place of the bots' oldest or else of people's.
func (t *town) keep(r *pb.Recording) {
	if t.recordings = slices.Insert(t.recordings, 0, r); len(t.recordings) <= maxListed {
		return
	}
	var people, bots []int
	for i, r := range t.recordings {
		if hasPerson(r.Bout) {
			people = append(people, i)
		} else {
			bots = append(bots, i)
		}
	}
	drop := people
	if len(bots) > minBotsKept {
		drop = bots
	}
	oldest := drop[len(drop)-1]
	t.recordings = slices.Delete(t.recordings, oldest, oldest+1)
}

func (t *town) watchFight(m *evenstep.Member, req *pb.FightWatchReq) (*pb.FightWatchRsp, error) {
	me := t.Player(m)
	var b *bout
	if req.Match == "" {
		b = t.boutOf(t.Entity(req.Entity))
	} else if i := slices.IndexFunc(t.bouts, func(b *bout) bool { return b.Match == req.Match }); i >= 0 {
		b = t.bouts[i]
	}
	switch {
	case me.Busy():
		return nil, pb.ErrFightBusy
	case b == nil || b.match == nil || slices.Contains(b.heroes, me):
		return nil, pb.ErrFightNoFight
	case t.watching[me] != b:
		t.stopWatching(me)
	}
	t.watching[me] = b
	tell(me, &pb.FightBegan{Bout: b.Bout, Place: spectator})
	match, user := b.match, m.UserID()
	t.Room().Go(func(ctx context.Context) error { return match.Watch(ctx, user) }, func(err error) {
		switch {
		case t.watching[me] != b:
			match.Remove(user, nil) // they turned to something else meanwhile
		case errors.Is(err, wire.ErrRoomFull), errors.Is(err, wire.ErrTooManySeats): // else it is over, or they have the seat
			delete(t.watching, me)
			tellEnd(me, &pb.FightEnded{Bout: b.Bout, Verdict: pb.Verdict_VERDICT_ABORTED, Winner: fight.Draw})
		}
	})
	return &pb.FightWatchRsp{Bout: b.Bout}, nil
}

func (t *town) stopWatching(e *entity) {
	if b := t.watching[e]; b != nil {
		delete(t.watching, e)
		b.match.Remove(e.Member().UserID(), nil)
	}
}

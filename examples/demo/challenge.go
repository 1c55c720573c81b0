package demo

import (
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

const (
	challengeFor = 15 * time.Second
	// rebuffFor is how long a hero is spared one whom they did not accept.
	rebuffFor = 15 * time.Second
	// acceptReach lets two heroes drift apart as far as an arena still holds both.
	acceptReach = 15 // cells
)

// A challenge awaits its answer. A hero is in at most one.
type challenge struct {
	id       uint64
	from, to *entity
	expires  time.Time
	timer    *evenstep.Timer
}

func isPerson(e *entity) bool { return e.State().Role == pb.Role_ROLE_PERSON }

func (t *town) challenge(from, to *entity) (*pb.FightStartRsp, error) {
	other := t.challenges[to]
	switch {
	case from.Distance(to) > duelReach:
		return nil, pb.ErrFightTooFar.With("reach", duelReach)
	case t.rebuffed[[2]*entity{from, to}], !isPerson(from) && isPerson(to) && !to.State().Newcomer:
		return nil, pb.ErrFightTooSoon
	case other != nil && (isPerson(other.from) || !isPerson(from)): // a bot's gives way to a person's
		return nil, pb.ErrFightTargetBusy
	case t.crowded(from, to):
		return nil, pb.ErrFightCrowded
	}
	t.settle(other, pb.Answer_ANSWER_WITHDRAWN)
	t.settle(t.challenges[from], pb.Answer_ANSWER_WITHDRAWN)
	t.lastChallenge++
	c := &challenge{id: t.lastChallenge, from: from, to: to, expires: t.Room().Now().Add(challengeFor)}
	c.timer = t.Room().After(challengeFor, func() { t.settle(c, pb.Answer_ANSWER_EXPIRED) })
	t.challenges[from], t.challenges[to] = c, c
	from.Edit().Newcomer, to.Edit().Newcomer = false, false
	t.present(c)
	return &pb.FightStartRsp{Challenge: c.id, TimeoutMs: uint32(challengeFor.Milliseconds())}, nil
}

func (t *town) present(c *challenge) {
	left := max(c.expires.Sub(t.Room().Now()), 0)
	tell(c.to, &pb.FightChallenged{Challenge: c.id, From: contender(c.from, 0), TimeoutMs: uint32(left.Milliseconds())})
}

func (t *town) answer(m *evenstep.Member, req *pb.FightAnswerReq) (*pb.FightAnswerRsp, error) {
	me := t.Player(m)
	c := t.challenges[me]
	var refusal error
	switch {
	case c == nil || c.id != req.Challenge || me == c.from && req.Accept:
		return nil, pb.ErrFightNoChallenge
	case me == c.from:
	case !req.Accept:
		t.settle(c, pb.Answer_ANSWER_DECLINED)
		return &pb.FightAnswerRsp{}, nil
	case c.from.State().Away:
		refusal = pb.ErrFightTargetBusy
	case c.from.Distance(me) > acceptReach:
		refusal = pb.ErrFightTooFar.With("reach", acceptReach)
	case t.crowded(c.from, me):
		refusal = pb.ErrFightCrowded
	default:
		t.settle(c, pb.Answer_ANSWER_ACCEPTED)
		return &pb.FightAnswerRsp{}, t.begin([]*entity{c.from, me}, nil)
	}
	t.settle(c, pb.Answer_ANSWER_WITHDRAWN)
	return &pb.FightAnswerRsp{}, refusal
}

// settle ends a challenge, if there is one.
func (t *town) settle(c *challenge, answer pb.Answer) {
	if c == nil {
		return
	}
	c.timer.Stop()
	pair := [2]*entity{c.from, c.to}
	for _, e := range pair {
		delete(t.challenges, e)
		tell(e, &pb.FightAnswered{Challenge: c.id, Answer: answer})
	}
	if answer == pb.Answer_ANSWER_DECLINED || answer == pb.Answer_ANSWER_EXPIRED {
		t.rebuffed[pair] = true
		t.Room().After(rebuffFor, func() { delete(t.rebuffed, pair) })
	}
}

package peerplay

import (
	"math"
	"slices"

	"github.com/evenstep/evenstep/internal/lockstep"
	"github.com/evenstep/evenstep/internal/player"
	"github.com/evenstep/evenstep/internal/syspb"
)

const (
	reportEvery = lockstep.Second
	// hurryEvery is for when the match waits for the umpire.
	hurryEvery = lockstep.Second / 5
	// After maxUnanswered reports they would only pile up in a dead connection.
	maxUnanswered = 4
	remindEvery   = 5 * lockstep.Second
	// maxUpload is how many ticks of one stream a report holds.
	maxUpload = 256
)

// reports is what a peer has to tell the umpire.
type reports struct {
	sent       bool
	sentAt     int64
	epoch      uint32 // in the last one
	unanswered int
	starved    bool
	firstHash  uint64
	hashes     []uint64
}

func (r *reports) addHash(tick, hash uint64, every int) {
	if len(r.hashes) == lockstep.MaxHashes { // while catching up; the newest matter
		r.firstHash, r.hashes = r.firstHash+uint64(every), r.hashes[1:]
	}
	if len(r.hashes) == 0 {
		r.firstHash = tick
	}
	r.hashes = append(r.hashes, hash)
}

// Reoffered says that reports and states may have been lost.
func (p *Peer) Reoffered() { p.reports.sent, p.reports.unanswered = false, 0 }

// TakeReport returns a report if one is due. The first says that the game has loaded.
func (p *Peer) TakeReport() *syspb.PeerReport {
	r, phase := &p.reports, p.player.Phase()
	every := reportEvery
	switch {
	case p.closed || phase == player.Over:
		return nil
	case r.unanswered >= maxUnanswered:
		every = remindEvery
	case r.epoch != p.epoch:
		every = 0
	case r.starved || phase == player.CatchingUp || phase == player.Finished || p.ending() || p.backlog():
		every = hurryEvery
	}
	if r.sent && p.pace.now-r.sentAt < every {
		return nil
	}
	report := &syspb.PeerReport{
		Epoch: p.epoch, Starved: r.starved,
		Ready: !p.owns() && p.informed() && p.engine.Confirmed()+uint64(p.rules.Rate) >= p.head(),
	}
	for i := range p.places {
		report.Inputs = append(report.Inputs, p.upload(i))
	}
	if p.dirty >= p.engine.Confirmed() {
		report.FirstHash, report.Hashes = uint32(r.firstHash), r.hashes
		if own, finished := p.player.Result(); finished {
			report.Result = &syspb.PeerResult{Ticks: uint32(own.Ticks), Hash: own.Hash, Kind: uint32(own.Kind), Data: []byte(own.Data)}
		}
	}
	*r = reports{sent: true, sentAt: p.pace.now, epoch: p.epoch, unanswered: r.unanswered + 1}
	return report
}

func (p *Peer) backlog() bool {
	for i := range p.views {
		if p.places[i].end > p.views[i].shared+maxUpload {
			return true
		}
	}
	return false
}

// upload returns what the umpire may lack of a stream, up to a signature.
func (p *Peer) upload(place int) *syspb.PeerInputs {
	pl, v := &p.places[place], &p.views[place]
	up, to := &syspb.PeerInputs{Term: pl.term(), First: uint32(v.shared)}, mark{ticks: v.shared}
	for i, m := range v.marks {
		if i == 0 || m.ticks <= v.shared+maxUpload {
			to = m
		}
	}
	if ticks := min(pl.end, v.shared+maxUpload); place == p.me && p.owns() && ticks > v.shared {
		to = mark{ticks, p.signOwn(ticks)}
	}
	up.Chunks, _ = p.codec.chunks(&pl.stream, v.shared, to.ticks, math.MaxInt)
	up.Signature = to.signature
	return up
}

// ReceiveState takes the umpire's word.
func (p *Peer) ReceiveState(state *syspb.PeerState) error {
	if p.closed || p.player.Phase() == player.Over || p.receiveState(state) {
		return nil
	}
	p.player.Refuse()
	return ErrMalformed
}

func (p *Peer) receiveState(state *syspb.PeerState) bool {
	if len(state.Places) != len(p.places) || state.Epoch < p.epoch {
		return false
	}
	ends := len(state.End) > 0 && p.end.Ending == 0
	if ends {
		end, err := lockstep.ReadEnd(state.End)
		if err != nil {
			return false
		}
		p.end = end
	}
	for i, word := range state.Places {
		if !p.takePlace(i, word, ends) {
			return false
		}
	}
	p.epoch, p.reports.unanswered = state.Epoch, 0
	return true
}

// takePlace lets the umpire's copy replace this peer's only when a term or the
// match ends. Until then a copy that differs is evidence, for the next report.
func (p *Peer) takePlace(i int, word *syspb.PeerPlace, ends bool) bool {
	pl, v, edges := &p.places[i], &p.views[i], word.GetEdges()
	s := p.codec.read(uint64(word.GetInputs().GetFirst()), word.GetInputs().GetChunks())
	if word == nil || s == nil || s.first > pl.end || len(edges) < len(pl.edges) || !slices.Equal(edges[:len(pl.edges)], pl.edges) || !slices.IsSorted(edges) {
		return false
	}
	changed, ruled := forever, len(edges) > len(pl.edges)
	if ruled {
		changed = uint64(edges[len(pl.edges)])
	}
	if word.Left && !pl.left {
		changed, pl.left, pl.leftAt = min(changed, uint64(word.LeftAt)), true, uint64(word.LeftAt)
	}
	switch fork, differ := pl.fork(s); {
	case ruled || ends && differ:
		if fork < pl.end {
			changed = min(changed, fork)
		}
		pl.graft(s, fork)
		v.shared, v.marks, v.gauge = s.end, nil, gauge{}
	case !differ:
		if s.end > pl.end {
			pl.graft(s, fork)
		}
		v.shared = max(v.shared, s.end)
		v.marks = slices.DeleteFunc(v.marks, func(m mark) bool { return m.ticks <= v.shared })
	}
	if i == p.me && ruled {
		if p.own = (mark{}); p.owns() {
			p.player.Revoke(uint64(edges[len(pl.edges)]))
		}
	}
	pl.edges, pl.key, pl.held, v.length = slices.Clone(edges), slices.Clone(word.Key), word.Held, uint64(word.Length)
	p.dirty, v.given = min(p.dirty, changed), min(v.given, changed)
	return true
}

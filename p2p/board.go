package p2p

import (
	"fmt"
	"time"

	"github.com/evenstep/evenstep/battle"
	"github.com/evenstep/evenstep/internal/inside"
)

// showOnBoard adds the matches among peers to the relayed ones that the console
// sees. Both have the kind's name and its store of replays.
func (k *Kind) showOnBoard() {
	kinds := inside.BoardOf(k.inside).Battles
	shown := kinds[k.config.Name]
	relayed := shown.Running
	shown.Running = func() []inside.MatchInfo {
		running := relayed()
		for _, m := range k.Matches() {
			if !m.Relayed() {
				running = append(running, k.info(m))
			}
		}
		return running
	}
	kinds[k.config.Name] = shown
}

func (k *Kind) info(m *Match) inside.MatchInfo {
	return inside.MatchInfo{
		ID: m.id, Kind: k.config.Name, Version: k.description.Identity.Version, Started: m.started, Length: time.Since(m.started),
		Players: m.roster, Peers: true,
	}
}

func (r *room) postOutcome(o battle.Outcome) {
	board, info := inside.BoardOf(r.kind.inside), r.kind.info(r.match)
	info.Ending = o.Ending.String()
	for _, f := range r.faults {
		if f.Offence == WrongState {
			info.Desynced = append(info.Desynced, f.UserID)
		}
	}
	board.NoteEnded(info)
}

func (r *room) postFault(f Fault) {
	k := r.kind
	s := inside.Signal{
		Last: k.srv.Now(), Kind: k.config.Name, Room: r.match.id, User: f.UserID, Reason: f.Offence.String(),
		Detail: fmt.Sprintf("Among peers, on tick %d.", f.Tick),
	}
	if board := inside.BoardOf(k.inside); f.Offence == WrongState {
		board.NoteDesync(s)
	} else {
		board.NoteFoul(s)
	}
}

package battle

import (
	"context"
	"slices"
	"time"

	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/replay"
)

// showOnBoard lets the console see the kind's matches and replays.
func (k *Kind) showOnBoard() {
	shown := inside.BattleKind{Running: func() (running []inside.MatchInfo) {
		for _, found := range k.matches.Range {
			if m := found.(*Match); m.far == nil && m.open.Load() {
				running = append(running, m.info())
			}
		}
		return running
	}}
	if store := k.config.Replays; store != nil {
		shown.Replay = func(ctx context.Context, match string) ([]byte, error) { return replay.Load(ctx, store, match) }
	}
	inside.BoardOf(k.inside).Battles[k.config.Name] = shown
}

func (m *Match) info() inside.MatchInfo {
	return inside.MatchInfo{
		ID: m.id, Kind: m.kind.config.Name, Version: m.identity.Version, Started: m.started, Length: time.Since(m.started),
		Players: slices.DeleteFunc(m.Roster(), func(user string) bool { return user == "" }),
	}
}

func (r *room) postOutcome(o Outcome) {
	board, info := inside.BoardOf(r.kind.inside), r.match.info()
	info.Ending, info.Players = o.Ending.String(), nil
	info.Provisional = o.Provisional && r.kind.config.OnResult != nil // else no verdict follows
	for _, p := range o.Players {
		if info.Players = append(info.Players, p.UserID); p.Desynced {
			info.Desynced = append(info.Desynced, p.UserID)
		}
	}
	if board.NoteEnded(info); !info.Provisional {
		r.kind.postDispute(r.match.id, o)
	}
}

// postVerdict reports what a verdict has found beyond the provisional outcome.
func (k *Kind) postVerdict(result Result, before []Player) {
	board := inside.BoardOf(k.inside)
	var desynced []string
	for i, p := range result.Players {
		if !p.Desynced {
			continue
		}
		if desynced = append(desynced, p.UserID); !before[i].Desynced {
			why := "The replay leads to another result than the player claimed."
			if result.Err != nil {
				why = result.Err.Error()
			}
			board.NoteDesync(k.signal(result.Match, p.UserID, "wrong_result", why))
		}
	}
	board.NoteVerdict(result.Match, result.Ending.String(), desynced)
	k.postDispute(result.Match, result.Outcome)
}

func (k *Kind) postDispute(match string, o Outcome) {
	if o.Ending != Disputed {
		return
	}
	why := "The players' results differ."
	if o.Err != nil {
		why = o.Err.Error()
	}
	inside.BoardOf(k.inside).NoteFoul(k.signal(match, "", o.Ending.String(), why))
}

func (r *room) postDesync(d *Desync) {
	inside.BoardOf(r.kind.inside).NoteDesync(r.kind.signal(r.match.id, d.Player.UserID, "wrong_state", d.Divergence.String()))
}

func (k *Kind) signal(match, user, reason, detail string) inside.Signal {
	return inside.Signal{Last: k.srv.Now(), Kind: k.config.Name, Room: match, User: user, Reason: reason, Detail: detail}
}

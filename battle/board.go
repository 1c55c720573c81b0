package battle

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/inside"
	"github.com/evenstep/evenstep/replay"
)

// maxDetail bounds a report that the console keeps.
const maxDetail = 2 << 10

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
	for _, p := range o.Players {
		if info.Players = append(info.Players, p.UserID); p.Desynced {
			info.Desynced = append(info.Desynced, p.UserID)
		}
	}
	if board.NoteEnded(info); o.Ending == Disputed {
		why := "The players' results differ."
		if o.Err != nil {
			why = o.Err.Error()
		}
		board.NoteCheat(r.signal("", o.Ending.String(), why))
	}
}

func (r *room) postDesync(d *Desync) {
	inside.BoardOf(r.kind.inside).NoteDesync(r.signal(d.Player.UserID, "desync", d.Divergence.String()))
}

func (r *room) signal(user, reason, detail string) inside.Signal {
	if len(detail) > maxDetail {
		detail = strings.ToValidUTF8(detail[:maxDetail], "") + "…"
	}
	return inside.Signal{Last: r.kind.srv.Now(), Kind: r.kind.config.Name, Room: r.match.id, User: user, Reason: reason, Detail: detail}
}

package chat

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/wire"
)

const (
	longestMute = 365 * 24 * time.Hour
	// maxMutes bounds the single channels in which one user is muted.
	maxMutes = 256
	// everywhere is no channel's name.
	everywhere = ""
)

// mutes are one user's. They are read for every line, so a mute holds on all nodes
// from when it is stored.
type mutes struct {
	Format int                  `json:"format"`
	Until  map[string]time.Time `json:"until"` // by channel
}

// readMutes returns those that are in force.
func (h *hub) readMutes(ctx context.Context, user string) (m mutes, revision uint64, _ error) {
	m = mutes{format, make(map[string]time.Time)}
	entry, err := h.node.Broker.Last(ctx, h.mutes, broker.Token(user))
	switch {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		return m, 0, nil
	case err != nil:
		return m, 0, err
	case entry.Operation() != jetstream.KeyValuePut:
	case json.Unmarshal(entry.Value(), &m) != nil || m.Format != format || m.Until == nil:
		return m, 0, fmt.Errorf("chat: the mutes of %q are damaged, or not of format %d", user, format)
	}
	now := h.node.Server.Now()
	maps.DeleteFunc(m.Until, func(_ string, until time.Time) bool { return !until.After(now) })
	return m, entry.Revision(), nil
}

func (h *hub) checkMutes(ctx context.Context, user, channel string) error {
	var m mutes
	err := h.exchange(ctx, func(ctx context.Context) (err error) {
		m, _, err = h.readMutes(ctx, user)
		return err
	})
	if err != nil {
		return h.refuse("unavailable", err)
	}
	until := m.Until[channel]
	if all := m.Until[everywhere]; all.After(until) {
		until = all
	}
	if until.IsZero() {
		return nil
	}
	return h.refuse("muted", wire.ErrMuted.With("until", until.UTC().Format(time.RFC3339)))
}

func (h *hub) mute(ctx context.Context, user, channel string, d time.Duration) error {
	switch err := checkName("user", user); {
	case err != nil:
		return err
	case d < 0:
		return wire.Invalid("duration", "min", "0")
	case d > longestMute:
		return wire.Invalid("duration", "max", longestMute.String())
	case evenstep.IsDryRun(ctx):
		return nil
	}
	return h.exchange(ctx, func(ctx context.Context) error {
		return broker.Retry(ctx, func(ctx context.Context) error {
			m, revision, err := h.readMutes(ctx, user)
			if err != nil {
				return err
			}
			if delete(m.Until, channel); d > 0 {
				if channel != everywhere && len(m.Until) >= maxMutes {
					return wire.ErrTooLarge.With("cause", "mutes").With("limit", maxMutes)
				}
				m.Until[channel] = h.node.Server.Now().Add(d)
			}
			data, _ := json.Marshal(m)
			_, err = h.mutes.Update(ctx, broker.Token(user), data, revision)
			return err
		})
	})
}

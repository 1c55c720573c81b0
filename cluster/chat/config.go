package chat

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/wire"
)

const (
	// maxName bounds a channel's name, as the server bounds a user's id.
	maxName = 256
	// maxUsers bounds a list of users: members, friends or the ignored.
	maxUsers      = 1000
	defaultLinger = 5 * time.Second
)

// Config describes a [Chat] whose lines are the notify Line. Give every node the same.
type Config[Line any] struct {
	// Filter, if set, sees each line that a player may otherwise say, on that
	// player's gateway. It may change the line, or refuse it with an error that Say
	// returns. It is called concurrently.
	Filter func(ctx context.Context, s *evenstep.Session, channel string, line *Line) error
	// Notify, if set, makes the notify that tells a channel's members that a user
	// has come or gone, or returns nil for none. It runs on each node that has
	// members, and must not block. Each such node then keeps the whole list of
	// members, so give huge channels a Chat without it.
	Notify func(channel, userID string, joined bool) wire.Message
	// Linger is how long Notify waits for a member whose session has ended to join
	// again, on any gateway. The default is 5 s.
	Linger time.Duration

	// History is how many lines a joiner gets: 20 by default, at most 200, and none
	// if it is negative.
	History int
	// HistoryAge is how long lines are kept: a day by default, and at least a minute.
	HistoryAge time.Duration
	// HistoryBytes bounds the stored lines of all channels, whose oldest go first:
	// 256 MiB by default, and at least 1 MiB.
	HistoryBytes int64

	// LineBytes bounds an encoded line: 1 KiB by default, and at most 32 KiB.
	LineBytes int
	// Rate bounds a session's lines in all channels together. The default is 1 a
	// second, in bursts of 5.
	Rate wire.Rate
	// Channels is how many a session may be in. The default is 32.
	Channels int
	// StoreSealed allows a line of a sealed type, which NATS holds unencrypted.
	StoreSealed bool
}

func (c *Config[Line]) complete(name string, typ *wire.Type) error {
	c.Linger, c.History = cmp.Or(c.Linger, defaultLinger), max(cmp.Or(c.History, 20), 0)
	c.HistoryAge, c.HistoryBytes = cmp.Or(c.HistoryAge, 24*time.Hour), cmp.Or(c.HistoryBytes, 256<<20)
	c.LineBytes, c.Channels = cmp.Or(c.LineBytes, 1<<10), cmp.Or(c.Channels, 32)
	c.Rate = cmp.Or(c.Rate, wire.Rate{PerSecond: 1, Burst: 5})
	var errs []error
	require := func(ok bool, rule string) {
		if !ok {
			errs = append(errs, errors.New(rule))
		}
	}
	require(len(name) <= 64 && broker.Token(name) == name, `its name must be 1 to 64 letters, digits, "-" and "_"`)
	require(typ.ID.Kind() == wire.Notify && !typ.ID.Reserved() && typ.Direction != wire.ToServer && (typ.Class == wire.Control || typ.Class == wire.Notice),
		typ.Name+" must be a notify of the game's, of class control or notice, that servers may send")
	require(!typ.Sealed || c.StoreSealed, typ.Name+" is sealed, but NATS would hold it unencrypted; set Config.StoreSealed to allow that")
	require(c.Linger > 0, "Config.Linger must be positive")
	require(c.History <= 200, "Config.History must be at most 200")
	require(c.HistoryAge >= time.Minute, "Config.HistoryAge must be at least a minute")
	require(c.HistoryBytes >= 1<<20, "Config.HistoryBytes must be at least 1 MiB")
	require(c.LineBytes > 0 && c.LineBytes <= 32<<10, "Config.LineBytes must be from 1 to 32 KiB")
	require(c.Rate.PerSecond > 0, "Config.Rate must be positive")
	require(c.Channels > 0, "Config.Channels must be positive")
	return errors.Join(errs...)
}

func checkName(field, name string) error {
	if name == "" {
		return wire.Invalid(field, "min_len", "1")
	} else if err := clustered.CheckText(field, name, maxName); err != nil {
		return err
	}
	return nil
}

func checkUsers(users []string) error {
	if len(users) > maxUsers {
		return wire.Invalid("users", "max_count", strconv.Itoa(maxUsers))
	}
	for _, user := range users {
		if err := checkName("user", user); err != nil {
			return err
		}
	}
	return nil
}

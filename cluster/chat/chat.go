package chat

import (
	"context"
	"fmt"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/wire"
)

// A Chat is a set of channels whose lines are the notify Line. A channel is named
// by 1 to 256 bytes of any text, and needs no creating. The methods are safe for
// concurrent use, and take a session of any node. They may wait for the network,
// so on a room's loop call them through Room.Go. In a dry run they check their
// arguments and change nothing.
type Chat[Line any] struct {
	hub     *hub
	filter  func(context.Context, *evenstep.Session, string, *Line) error
	message func(*Line) wire.Message
}

// Define adds a chat to a node, before its server serves. name tells it from the
// game's other chats, in up to 64 letters, digits, "-" and "_". It panics if that
// is taken or config is invalid.
func Define[Line any, PLine wire.Pointer[Line]](node *cluster.Node, name string, config Config[Line]) *Chat[Line] {
	typ := PLine(new(Line)).WireType()
	if err := config.complete(name, typ); err != nil {
		panic(fmt.Sprintf("chat: %q: %v", name, err))
	}
	c := &Chat[Line]{filter: config.Filter, message: func(line *Line) wire.Message { return PLine(line) }}
	c.hub = newHub(nodeOf(node), name, typ, settings{
		notify: config.Notify, linger: config.Linger, history: config.History, historyAge: config.HistoryAge,
		historyBytes: config.HistoryBytes, lineBytes: config.LineBytes, rate: config.Rate, channels: config.Channels,
	})
	c.hub.node.onOrder(c.hub.method(), c.obey)
	return c
}

func (c *Chat[Line]) obey(ctx context.Context, s *evenstep.Session, o *order) error {
	switch o.Do {
	case "join":
		return c.hub.join(ctx, s, o.Channel)
	case "leave":
		c.hub.leave(s, o.Channel)
		return nil
	case "ignore":
		return c.hub.ignore(s, o.Users)
	case "say":
		line := new(Line)
		if msg := c.message(line); wire.CodecOf(msg).Decode(o.Line, msg) != nil {
			return wire.ErrBadBody
		}
		return c.Say(ctx, s, o.Channel, line)
	}
	return wire.ErrUnknownMessage.With("id", o.Do)
}

func (c *Chat[Line]) do(ctx context.Context, s *evenstep.Session, o order) error {
	if evenstep.IsDryRun(ctx) {
		return nil
	} else if c.hub.node.holds(s) {
		return c.obey(ctx, s, &o)
	}
	return c.hub.node.forward(ctx, c.hub.method(), s, o)
}

// Join sends the player a channel's history, and then each new line until Leave
// or the session's end. For a member it does nothing. Beyond Config.Channels it
// fails with wire.ErrTooLarge.
func (c *Chat[Line]) Join(ctx context.Context, s *evenstep.Session, channel string) error {
	if err := checkName("channel", channel); err != nil {
		return c.hub.refuse("bad_name", err)
	}
	return c.do(ctx, s, order{Do: "join", Channel: channel})
}

// Leave takes the player out of a channel, if they are in it.
func (c *Chat[Line]) Leave(ctx context.Context, s *evenstep.Session, channel string) error {
	if err := checkName("channel", channel); err != nil {
		return err
	}
	return c.do(ctx, s, order{Do: "leave", Channel: channel})
}

// Say stores a player's line and has it sent to all members, the player included.
// It fails with wire.ErrNotInChannel, ErrRateLimited, ErrTooLarge, ErrMuted, the
// filter's error or ErrUnavailable, and then nobody gets the line. After
// wire.ErrOutcomeUnknown either all do or none.
func (c *Chat[Line]) Say(ctx context.Context, s *evenstep.Session, channel string, line *Line) error {
	h := c.hub
	if err := checkName("channel", channel); err != nil {
		return h.refuse("bad_name", err)
	}
	body, err := h.encode(c.message(line))
	if err != nil || evenstep.IsDryRun(ctx) {
		return err
	} else if !h.node.holds(s) {
		return h.node.forward(ctx, h.method(), s, order{Do: "say", Channel: channel, Line: body})
	}
	if err := h.admit(ctx, s, channel); err != nil {
		return err
	}
	if c.filter != nil {
		if err := c.filter(ctx, s, channel, line); err != nil {
			return h.refuse("filter", err)
		}
		if body, err = h.encode(c.message(line)); err != nil {
			return err
		}
	}
	return h.publish(ctx, channel, s.UserID(), body)
}

// Announce is Say for the server, bound only by Config.LineBytes.
func (c *Chat[Line]) Announce(ctx context.Context, channel string, line *Line) error {
	if err := checkName("channel", channel); err != nil {
		return c.hub.refuse("bad_name", err)
	}
	body, err := c.hub.encode(c.message(line))
	if err != nil || evenstep.IsDryRun(ctx) {
		return err
	}
	return c.hub.publish(ctx, channel, "", body)
}

// Members returns up to limit of a channel's members on all nodes, sorted, and how
// many it has. limit is at most 1,000, and beyond it the choice is arbitrary.
func (c *Chat[Line]) Members(ctx context.Context, channel string, limit int) (userIDs []string, count int, err error) {
	if err := checkName("channel", channel); err != nil {
		return nil, 0, err
	}
	all, err := c.hub.node.list(ctx, []string{c.hub.topic(channel)}, min(max(limit, 0), maxUsers))
	if err != nil {
		return nil, 0, err
	}
	return all[0].Users, all[0].Count, nil
}

// Ignore keeps the lines of up to 1,000 users from a player, in history too. The
// list replaces the last, and ends with the session.
func (c *Chat[Line]) Ignore(ctx context.Context, s *evenstep.Session, userIDs []string) error {
	if err := checkUsers(userIDs); err != nil {
		return err
	}
	return c.do(ctx, s, order{Do: "ignore", Users: userIDs})
}

// Mute makes a user's Say in one channel fail with wire.ErrMuted for up to 365
// days, on every node and through new logins. It replaces an earlier Mute in that
// channel, so a duration of 0 lifts it.
func (c *Chat[Line]) Mute(ctx context.Context, userID, channel string, d time.Duration) error {
	if err := checkName("channel", channel); err != nil {
		return err
	}
	return c.hub.mute(ctx, userID, channel, d)
}

// MuteEverywhere is Mute for all of this chat's channels. The two are set and
// lifted separately.
func (c *Chat[Line]) MuteEverywhere(ctx context.Context, userID string, d time.Duration) error {
	return c.hub.mute(ctx, userID, everywhere, d)
}

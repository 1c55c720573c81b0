package console

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/wire"
)

// Texts are bounded in bytes.
const (
	maxUser, maxReason, maxAnnouncement = 256, 512, 2000
	maxBans, maxAllowed                 = 50_000, 1000
	longestBan                          = 100 * 365 * 24 * 60 * 60 // seconds
	// drainDelay lets the answer leave before the process does.
	drainDelay = 250 * time.Millisecond
)

// An outcome answers an action.
type outcome struct {
	// Sessions are those that a kick ended, or that an announcement was sent to.
	Sessions *int      `json:"sessions,omitempty"`
	Missing  []absence `json:"missing"`
}

func checkText(field, text string, least, most int) error {
	if len(text) < least || len(text) > most {
		return invalid("%s must have %d to %d bytes", field, least, most)
	}
	return nil
}

func checkUserAndReason(user, reason string) error {
	if err := checkText("user", user, 1, maxUser); err != nil {
		return err
	}
	return checkText("reason", reason, 0, maxReason)
}

func count(answers []int, missing []absence) outcome {
	sum := 0
	for _, n := range answers {
		sum += n
	}
	return outcome{&sum, missing}
}

type kickOrder struct {
	User   string `json:"user"`
	Reason string `json:"reason"`
}

var askKick = question[kickOrder, int]{"kick", func(c *Console, _ context.Context, o kickOrder) (int, error) {
	s := c.srv.Session(o.User)
	if s == nil {
		return 0, nil
	} else if f := c.inside.Fleet(); f != nil && f.Holder(s) != f.Self() {
		return 0, nil // a stand-in: its gateway is asked too
	}
	reason := wire.ErrKicked
	if o.Reason != "" {
		reason = reason.With("reason", o.Reason)
	}
	s.Kick(reason)
	return 1, nil
}}

func (c *Console) kick(ctx context.Context, o kickOrder) (outcome, error) {
	if err := checkUserAndReason(o.User, o.Reason); err != nil {
		return outcome{}, err
	}
	done := count(askKick.gather(ctx, c, c.nodes(), o))
	if *done.Sessions == 0 {
		return done, notFoundUnless(done.Missing, "that user has no session")
	}
	return done, nil
}

type banOrder struct {
	User   string `json:"user"`
	Reason string `json:"reason"`
	// Seconds is 0 for a ban that does not end.
	Seconds int64 `json:"seconds"`
}

func (c *Console) ban(ctx context.Context, o banOrder) (outcome, error) {
	if err := checkUserAndReason(o.User, o.Reason); err != nil {
		return outcome{}, err
	} else if o.Seconds < 0 || o.Seconds > longestBan {
		return outcome{}, invalid("seconds must be 0, for a ban without an end, or up to 100 years")
	}
	return c.change(ctx, func(p *policy, now time.Time) error {
		b := ban{User: o.User, Reason: o.Reason, Since: now}
		if o.Seconds > 0 {
			b.Until = now.Add(time.Duration(o.Seconds) * time.Second)
		}
		if p.Bans[o.User] = b; len(p.Bans) > maxBans {
			return failure{http.StatusConflict, "there are 50,000 bans; lift some, or refuse these users in the authenticator"}
		}
		return nil
	})
}

type unbanOrder struct {
	User string `json:"user"`
}

func (c *Console) unban(ctx context.Context, o unbanOrder) (outcome, error) {
	if err := checkUserAndReason(o.User, ""); err != nil {
		return outcome{}, err
	}
	return c.change(ctx, func(p *policy, _ time.Time) error {
		if _, found := p.Bans[o.User]; !found {
			return notFound("that user is not banned")
		}
		delete(p.Bans, o.User)
		return nil
	})
}

// A maintenanceOrder must say whether it is on, so that "{}" opens no doors.
type maintenanceOrder struct {
	On          *bool    `json:"on"`
	Reason      string   `json:"reason"`
	Allow       []string `json:"allow"`
	EndSessions bool     `json:"end_sessions"`
}

func (c *Console) maintain(ctx context.Context, o maintenanceOrder) (outcome, error) {
	switch {
	case o.On == nil:
		return outcome{}, invalid("on must be true or false")
	case len(o.Allow) > maxAllowed || slices.ContainsFunc(o.Allow, func(user string) bool { return user == "" || len(user) > maxUser }):
		return outcome{}, invalid("allow has at most %d users, of 1 to %d bytes each", maxAllowed, maxUser)
	}
	if err := checkText("reason", o.Reason, 0, maxReason); err != nil {
		return outcome{}, err
	}
	return c.change(ctx, func(p *policy, _ time.Time) error {
		allow := p.Maintenance.Allow // kept for next time, unless another is given
		if o.Allow != nil {
			allow = append([]string{}, slices.Compact(slices.Sorted(slices.Values(o.Allow)))...)
		}
		p.Maintenance = maintenance{*o.On, o.Reason, allow, *o.On && o.EndSessions}
		return nil
	})
}

type drainOrder struct {
	Node *fleet.NodeID `json:"node"`
}

var askDrain = question[nothing, nothing]{"drain", func(c *Console, _ context.Context, _ nothing) (nothing, error) {
	c.log.Warn("an operator is draining this node")
	time.AfterFunc(drainDelay, c.operator.Drain)
	return nothing{}, nil
}}

func (c *Console) drain(ctx context.Context, o drainOrder) (outcome, error) {
	if o.Node == nil {
		return outcome{}, invalid("node must be the id of one")
	} else if !c.rules.begun() {
		return outcome{}, errStarting
	}
	n, err := c.node(*o.Node)
	if err != nil {
		return outcome{}, err
	}
	_, missing := askDrain.gather(ctx, c, []fleet.Node{n}, nothing{})
	if len(missing) > 0 {
		return outcome{}, errors.New(n.Title() + " may not be draining: " + missing[0].Error)
	}
	return outcome{Missing: missing}, nil
}

type announceOrder struct {
	Text string `json:"text"`
}

var errNoAnnounce = failure{http.StatusNotImplemented, "the game has no message for announcements; set console.Config.Announce"}

var askAnnounce = question[announceOrder, int]{"announce", func(c *Console, _ context.Context, o announceOrder) (sent int, err error) {
	if c.config.Announce == nil {
		return 0, errNoAnnounce
	}
	defer func() {
		if v := recover(); v != nil {
			c.log.Error("game code panicked", "in", "Announce", "panic", v)
			err = errors.New("the game's Announce hook panicked")
		}
	}()
	msg := c.config.Announce(o.Text)
	for _, s := range c.srv.Sessions() {
		if !s.Supports(msg) {
			continue
		}
		switch failed := s.Send(msg); {
		case failed == nil:
			sent++
		case !errors.Is(failed, wire.ErrNoSession) && !errors.Is(failed, wire.ErrQueueFull):
			err = failed // a fault of the message, not of one session
		}
	}
	if sent > 0 {
		err = nil
	}
	return sent, err
}}

func (c *Console) announce(ctx context.Context, o announceOrder) (outcome, error) {
	if c.config.Announce == nil {
		return outcome{}, errNoAnnounce
	} else if err := checkText("text", strings.TrimSpace(o.Text), 1, maxAnnouncement); err != nil {
		return outcome{}, err
	}
	answers, missing := askAnnounce.gather(ctx, c, c.nodes(), announceOrder{strings.TrimSpace(o.Text)})
	if len(answers) == 0 {
		return outcome{}, errors.New("no node sent it: " + missing[0].Error)
	}
	return count(answers, missing), nil
}

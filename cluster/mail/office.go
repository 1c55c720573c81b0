package mail

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/metrics"
	"github.com/evenstep/evenstep/internal/records"
	"github.com/evenstep/evenstep/internal/records/recordpb"
	"github.com/evenstep/evenstep/wire"
)

// An Office keeps one mailbox for each user. It is safe for concurrent use. Its
// methods wait for NATS, so on a room's loop call them through Room.Go.
type Office struct {
	parts  clustered.Parts
	config Config
	store  *records.Store
	series *series
	reads  chan struct{} // a place for each read that a push has under way

	mu       sync.RWMutex
	serving  bool
	decoders map[wire.ID]func(*recordpb.Letter) (wire.Message, error)
	carriers map[string]*carrier // by user, for this node's sessions
}

type series struct {
	sends, letters, withheld, readFailures *metrics.Counters
}

func declare(m metrics.Maker) *series {
	return &series{
		sends:        m.Counter("mail_sends", "Letters sent: stored, retried, or the reason why not.", "type", "result"),
		letters:      m.Counter("mail_letters", "Letters pushed, acknowledged or expired.", "event"),
		withheld:     m.Counter("mail_withheld", "Pushes left out, of letters that stay stored.", "reason"),
		readFailures: m.Counter("mail_read_failures", "Pushes put off because a mailbox could not be read.", "reason"),
	}
}

// DefineOffice gives a node its one Office, before its server serves. It panics if
// config is out of range.
func DefineOffice(node *cluster.Node, config Config) *Office {
	config = config.withDefaults()
	if err := config.check(); err != nil {
		panic(err)
	}
	parts := clustered.Of(node)
	o := &Office{
		parts: parts, config: config, store: records.New(parts.Broker, "mail"),
		series: metrics.Extend(parts.Inside.Metrics(), declare), reads: make(chan struct{}, maxReads),
		decoders: make(map[wire.ID]func(*recordpb.Letter) (wire.Message, error)), carriers: make(map[string]*carrier),
	}
	type key struct{}
	if parts.Inside.Shared(key{}, func() any { return o }) != o {
		panic("mail: the node has an Office already; Define every kind of letter on that one")
	}
	parts.Inside.OnSession(func(session any, _ bool) { o.welcome(session.(*evenstep.Session)) })
	parts.Inside.OnStart(o.listen)
	return o
}

// A Letter waits in a mailbox.
type Letter struct {
	ID   string
	Sent time.Time
	// Expires is zero for a letter that never does.
	Expires time.Time
	// Message is the notify, with its id set. It is nil if this node has not
	// defined its type, or cannot decode it.
	Message wire.Message
}

// List returns the letters that wait for a user, the oldest first.
func (o *Office) List(ctx context.Context, userID string) ([]Letter, error) {
	stored, err := o.read(ctx, userID)
	var letters []Letter
	for _, l := range stored {
		letter := Letter{ID: l.Id, Sent: time.UnixMilli(l.Sent)}
		if l.Expires != 0 {
			letter.Expires = time.UnixMilli(l.Expires)
		}
		letter.Message, _ = o.decode(l)
		letters = append(letters, letter)
	}
	return letters, err
}

// Ack takes letters out of a user's mailbox, for good. An id that is not in that
// mailbox is ignored, so a handler may pass on whatever its client sent, with its
// session's UserID. In a dry run it changes nothing.
func (o *Office) Ack(ctx context.Context, userID string, ids ...string) error {
	if err := checkUser(userID); err != nil || len(ids) == 0 || evenstep.IsDryRun(ctx) {
		return err
	}
	set := make(map[string]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	var n int
	err := o.update(ctx, userID, func(m *mailbox) (bool, error) {
		n = m.acknowledge(set)
		return n > 0, nil
	})
	if err == nil {
		o.series.letters.WithLabelValues("acknowledged").Add(float64(n))
	}
	return err
}

func checkUser(userID string) error {
	switch {
	case userID == "":
		return wire.Invalid("user", "min_len", "1")
	case len(userID) > maxUserID:
		return wire.Invalid("user", "max_len", strconv.Itoa(maxUserID))
	}
	return nil
}

func (o *Office) read(ctx context.Context, userID string) ([]*recordpb.Letter, error) {
	if err := checkUser(userID); err != nil {
		return nil, err
	}
	record := new(recordpb.Mailbox)
	if _, err := o.store.Read(ctx, broker.Token(userID), record); err != nil {
		return nil, err
	}
	return mailboxAt(record, &o.config, o.parts.Server.Now()).Letters, nil
}

// update may call change several times.
func (o *Office) update(ctx context.Context, userID string, change func(*mailbox) (changed bool, err error)) error {
	record, expired := new(recordpb.Mailbox), 0
	err := o.store.Update(ctx, broker.Token(userID), record, func() (bool, time.Duration, error) {
		m := mailboxAt(record, &o.config, o.parts.Server.Now())
		changed, err := change(m)
		if expired = 0; changed {
			expired = m.expired
		}
		return changed, m.lifetime(), err
	})
	if err == nil && expired > 0 {
		o.series.letters.WithLabelValues("expired").Add(float64(expired))
	}
	return err
}

// decode returns the message, or else the reason why not.
func (o *Office) decode(l *recordpb.Letter) (msg wire.Message, reason string) {
	o.mu.RLock()
	decode := o.decoders[wire.ID(l.Type)]
	o.mu.RUnlock()
	if decode == nil {
		return nil, "unknown_type"
	}
	msg, err := decode(l)
	if err != nil {
		o.parts.Inside.Log().Sample(slog.LevelError, "a letter cannot be decoded", "id", l.Id, "error", err)
		return nil, "undecodable"
	}
	return msg, ""
}

// label names an error for a counter.
func label(err error) string {
	if reason, ok := errors.AsType[*wire.Error](err); ok {
		return metrics.Label(reason)
	}
	return metrics.Label(wire.ErrInternal)
}

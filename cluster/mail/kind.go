package mail

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/records"
	"github.com/evenstep/evenstep/internal/records/recordpb"
	"github.com/evenstep/evenstep/wire"
)

// A Kind sends letters of one type, the notify Msg. It is safe for concurrent use.
type Kind[Msg any] struct {
	office  *Office
	message func(*Msg) wire.Message
	decode  func(*recordpb.Letter) (*Msg, error)
}

// Define makes a notify of class control or notice a kind of letter, before the
// server serves. setID puts a letter's id in the copy that is about to be pushed
// or returned, so that the client can name it.
func Define[Msg any, PMsg wire.Pointer[Msg]](o *Office, setID func(msg PMsg, id string)) *Kind[Msg] {
	typ := PMsg(new(Msg)).WireType()
	k := &Kind[Msg]{office: o, message: func(msg *Msg) wire.Message { return PMsg(msg) }}
	k.decode = func(l *recordpb.Letter) (_ *Msg, err error) {
		defer func() {
			if v := recover(); v != nil { // a push has no handler around it to catch this
				err = fmt.Errorf("mail: reading a %s panicked: %v", typ.Name, v)
			}
		}()
		msg := PMsg(new(Msg))
		if err := wire.CodecOf(msg).Decode(l.Body, msg); err != nil {
			return nil, fmt.Errorf("mail: decoding a %s: %w", typ.Name, err)
		}
		setID(msg, l.Id)
		return msg, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	require := func(ok bool, rule string) {
		if !ok {
			panic(fmt.Sprintf("mail: %s (%v) %s", typ.Name, typ.ID, rule))
		}
	}
	require(!o.serving, "must be defined before the server serves")
	require(setID != nil, "needs a function that sets its id")
	require(typ.ID.Kind() == wire.Notify && !typ.ID.Reserved() && typ.Direction != wire.ToServer, "must be a notify of the game's that goes to clients")
	require(typ.Class == wire.Control || typ.Class == wire.Notice, "must be of class control or notice")
	require(!typ.Sealed || o.config.StoreSealed, "is sealed, but NATS would hold it unencrypted; set Config.StoreSealed to allow that")
	require(o.decoders[typ.ID] == nil, "is defined already")
	o.decoders[typ.ID] = func(l *recordpb.Letter) (wire.Message, error) {
		msg, err := k.decode(l)
		return PMsg(msg), err
	}
	return k
}

// Options adjust [Kind.Send].
type Options struct {
	// ID names the letter within its recipient's mailbox, in up to 128 bytes of
	// UTF-8, and makes a retry harmless. The client sees it. The default is random.
	ID string
	// TTL is how long the letter waits, up to ten years. The default is for ever.
	TTL time.Duration
}

// Send stores a letter for a user, who need not be online or even exist yet, and
// returns its id once NATS has it. msg may be reused then. In a dry run it stores
// nothing.
//
// It fails with wire.ErrMailboxFull, wire.ErrTooLarge or wire.ErrUnavailable, and
// with wire.ErrKeyReused if the ID came with another letter. After
// wire.ErrOutcomeUnknown the letter may be stored: retry with the same ID.
func (k *Kind[Msg]) Send(ctx context.Context, userID string, msg *Msg, options Options) (id string, err error) {
	o, result := k.office, "retried"
	defer func() {
		if err != nil {
			result = label(err)
		}
		o.series.sends.WithLabelValues(k.message(msg).WireType().Name, result).Inc()
	}()
	if err := checkUser(userID); err != nil {
		return "", err
	}
	letter, err := o.compose(k.message(msg), options)
	if err != nil {
		return "", err
	}
	if evenstep.IsDryRun(ctx) {
		result = "dry_run"
		return letter.Id, nil
	}
	added := false
	err = o.update(ctx, userID, func(m *mailbox) (_ bool, err error) {
		added, err = m.add(letter)
		return added, err
	})
	// Also for a retry, since the first try may have died just here.
	if err == nil || errors.Is(err, wire.ErrOutcomeUnknown) {
		o.announce(userID)
	}
	if err != nil {
		return "", err
	}
	if added {
		result = "stored"
	}
	return letter.Id, nil
}

func (o *Office) compose(msg wire.Message, options Options) (_ *recordpb.Letter, err error) {
	switch invalid := clustered.CheckText("id", options.ID, maxID); {
	case invalid != nil:
		return nil, invalid
	case options.TTL < 0:
		return nil, wire.Invalid("ttl", "min", "0")
	case options.TTL > maxDuration:
		return nil, wire.Invalid("ttl", "max", maxDuration.String())
	}
	now, typ := o.parts.Server.Now(), msg.WireType()
	letter := &recordpb.Letter{Id: options.ID, Type: uint32(typ.ID), Sent: now.UnixMilli()}
	if options.TTL > 0 {
		letter.Expires = now.Add(options.TTL).UnixMilli()
	}
	if letter.Body, err = wire.CodecOf(msg).Encode(nil, msg); err != nil {
		return nil, fmt.Errorf("mail: encoding a %s: %w", typ.Name, err)
	}
	if len(letter.Body) > o.config.LetterBytes {
		return nil, wire.ErrTooLarge.With("limit", o.config.LetterBytes)
	}
	if options.ID == "" {
		letter.Id = rand.Text()
	} else {
		letter.Fingerprint, err = records.Fingerprint(msg)
	}
	return letter, err
}

// Get returns the letter of this kind that waits for a user under an id. Use it
// to claim an attachment, since a client's copy proves nothing.
func (k *Kind[Msg]) Get(ctx context.Context, userID, id string) (msg *Msg, found bool, err error) {
	letters, err := k.office.read(ctx, userID)
	for _, l := range letters {
		if l.Id == id && wire.ID(l.Type) == k.message(nil).WireType().ID {
			msg, err = k.decode(l)
			return msg, err == nil, err
		}
	}
	return msg, false, err
}

package main

import (
	"cmp"
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/catalog"
	"github.com/evenstep/evenstep/internal/jsonhttp"
	"github.com/evenstep/evenstep/internal/tap"
	"github.com/evenstep/evenstep/wire"
)

// A rawMessage is a body whose type is known only at run time.
type rawMessage struct {
	wire.Bytes
	of, response *catalog.Message
	key          uint64
}

func (m *rawMessage) WireType() *wire.Type     { return &m.of.Type }
func (m *rawMessage) WireKey() uint64          { return m.key }
func (m *rawMessage) NewResponse() *rawMessage { return &rawMessage{of: m.response} }

func newOutgoing(messages *catalog.Catalog, name string, text []byte) (_ *rawMessage, err error) {
	m := new(rawMessage)
	if m.of, err = messages.Find(name); err != nil {
		return nil, err
	}
	if id := m.of.Type.ID; id.Kind() == wire.Request {
		m.response = messages.ByID(id.WithKind(wire.Response))
	}
	if m.Data, m.key, err = m.of.Parse(text); err != nil {
		return nil, fmt.Errorf("the JSON is no %s: %w", name, err)
	}
	return m, nil
}

func (m *rawMessage) checkSendable(sealing bool) error {
	switch typ := m.WireType(); {
	case m.response == nil && typ.ID.Kind() != wire.Notify, typ.Class == wire.Bulk, typ.ID.Module() == 0:
		return fmt.Errorf("%s is not a request or a notify that a game sends", typ.Name)
	case !sealing && (typ.Sealed || m.response != nil && m.response.Type.Sealed):
		return fmt.Errorf("%s travels sealed; give --server-key", typ.Name)
	}
	return nil
}

type sender interface {
	client.Target
	Send(wire.Message) error
}

// A talk prints what a client receives. Only the client's callbacks use out
// and failure, which keeps the lines in order.
type talk struct {
	client  *client.Client
	out     *json.Encoder
	failure error
}

type talkLine struct {
	Event   string          `json:"event"`
	Type    string          `json:"type,omitempty"`
	Seat    uint64          `json:"seat,omitempty"`
	Room    string          `json:"room,omitempty"`
	Body    json.RawMessage `json:"body,omitempty"`
	Error   *jsonhttp.Error `json:"error,omitempty"`
	Unknown []int           `json:"unknown_fields,omitempty"`
	Hex     string          `json:"hex,omitempty"`
}

func newTalk(messages *catalog.Catalog, w io.Writer, config client.Config) *talk {
	t := &talk{out: newLineEncoder(w)}
	config.OnRefused = func(id wire.ID, err *wire.Error) { t.refused(cmp.Or(messages.Name(id), id.String()), err) }
	config.OnResync = func() { t.print(talkLine{Event: "resync"}) }
	config.OnJoined = func(seat *client.Seat) { t.print(talkLine{Event: "joined", Seat: seat.Number(), Room: seat.RoomID()}) }
	config.OnLeft = func(seat *client.Seat, reason error) {
		if why, _ := errors.AsType[*wire.Error](reason); !errors.Is(reason, wire.ErrLoggedOut) {
			t.print(talkLine{Event: "left", Seat: seat.Number(), Error: (*jsonhttp.Error)(why)})
		}
	}
	t.client = client.New(config)
	for _, m := range messages.Messages() {
		if event := map[wire.Kind]string{wire.Notify: "push", wire.Sync: "view"}[m.Type.ID.Kind()]; event != "" {
			tap.On(t.client, &m.Type, func(body []byte, seat uint64) { t.show(talkLine{Event: event, Seat: seat}, m, body) })
		}
	}
	return t
}

func (t *talk) fail(err error) { t.failure = cmp.Or(t.failure, err) }

func (t *talk) print(line talkLine) { t.fail(t.out.Encode(line)) }

func (t *talk) show(line talkLine, m *catalog.Message, body []byte) {
	var err error
	line.Type = m.Type.Name
	if line.Body, line.Unknown, err = m.Show(body); err != nil {
		line.Hex = hex.EncodeToString(body)
		t.fail(fmt.Errorf("the server's %s does not fit this schema: %w", m.Type.Name, err))
	}
	t.print(line)
}

func (t *talk) refused(name string, err error) {
	if reason, ok := errors.AsType[*wire.Error](err); ok {
		t.print(talkLine{Event: "error", Type: name, Error: (*jsonhttp.Error)(reason)})
	}
	t.fail(fmt.Errorf("%s failed: %w", name, err))
}

func (t *talk) send(ctx context.Context, to sender, msg *rawMessage) {
	var rsp *rawMessage
	var err error
	if msg.response == nil {
		err = to.Send(msg)
	} else {
		rsp, err = client.Call[*rawMessage](ctx, to, msg)
	}
	tap.Later(t.client, func() {
		if err != nil {
			t.refused(msg.of.Type.Name, err)
		} else if rsp != nil {
			t.show(talkLine{Event: "reply"}, rsp.of, rsp.Data)
		}
	})
}

// finish logs out, and returns the first failure once all is printed.
func (t *talk) finish() error {
	ended := t.client.Err()
	t.client.Close()
	result := make(chan error)
	tap.Later(t.client, func() { result <- t.failure })
	if err := <-result; err != nil || ended == nil {
		return err
	}
	return fmt.Errorf("the session ended: %w", ended)
}

package evenstep_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/link"
	"github.com/evenstep/evenstep/internal/syspb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// Messages without a schema.
type (
	emote struct {
		Name string `json:"name"`
	}
	voice    struct{ wire.Bytes }
	spell    struct{ word string }
	impostor struct{ wire.Bytes } // has the id of Note
	trespass struct{ wire.Bytes } // is in a reserved module
)

var (
	emoteType    = wire.Type{ID: 0x0A000103, Name: "emote", Codec: wire.JSON()}
	voiceType    = wire.Type{ID: 0x0A000203, Name: "voice", Codec: wire.Raw()}
	spellType    = wire.Type{ID: 0x0A000303, Name: "spell", Codec: spellCodec{}}
	impostorType = wire.Type{ID: 0x09000303, Name: "impostor", Codec: wire.Raw()}
	trespassType = wire.Type{ID: 0xF1000103, Name: "trespass", Codec: wire.Raw()}
)

func (*emote) WireType() *wire.Type    { return &emoteType }
func (*voice) WireType() *wire.Type    { return &voiceType }
func (*spell) WireType() *wire.Type    { return &spellType }
func (*impostor) WireType() *wire.Type { return &impostorType }
func (*trespass) WireType() *wire.Type { return &trespassType }

// spellCodec is a game's own codec: a word and an exclamation mark.
type spellCodec struct{}

func (spellCodec) Name() string                   { return "spell" }
func (spellCodec) Describe(m wire.Message) string { return m.(*spell).word }

func (spellCodec) Encode(dst []byte, m wire.Message) ([]byte, error) {
	return append(dst, m.(*spell).word+"!"...), nil
}

func (spellCodec) Decode(body []byte, m wire.Message) error {
	m.(*spell).word = string(body[:bytes.IndexByte(body, '!')]) // panics without the mark
	return nil
}

// mirror makes the server send each Msg back.
func mirror[Msg any, PMsg wire.Pointer[Msg]](r *rig) {
	evenstep.HandleNotify(r.srv, func(_ context.Context, s *evenstep.Session, msg PMsg) error { return s.Send(msg) })
}

func TestEachMessageTravelsInItsOwnCodec(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		mirror[testpb.Note](r)
		mirror[testpb.Postcard](r)
		mirror[emote](r)
		mirror[voice](r)
		mirror[spell](r)
		p := r.peer().login("ann")
		for body, msg := range map[string]wire.Message{
			"\x12\x02hi":      &testpb.Note{Text: "hi"},
			`{"text":"hi"}`:   &testpb.Postcard{Text: "hi"},
			`{"name":"wave"}`: &emote{Name: "wave"},
			"\x00\xFF":        &voice{wire.Bytes{Data: []byte{0, 0xFF}}},
			"lumen!":          &spell{word: "lumen"},
		} {
			p.write(p.numbered(msg))
			wantEqual(t, msg.WireType().Name, string(p.await(idOf(msg)).Body), body)
		}
	})
}

func TestUnusableMessageGetsAnErrorAndTheSessionGoesOn(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		mirror[emote](r)
		mirror[spell](r)
		p := r.peer().login("ann")
		for _, c := range []struct {
			send, answer wire.ID
			want         *wire.Error
		}{
			{0x0B000101, 0x0B000102, wire.ErrUnknownMessage},
			{0x0B000103, 0x0B000103, wire.ErrUnknownMessage},
			{idOf(&testpb.EchoRsp{}), idOf(&testpb.EchoRsp{}), wire.ErrUnknownMessage},
			{idOf(&syspb.RoomLeft{}), idOf(&syspb.RoomLeft{}), wire.ErrUnknownMessage},
			{idOf(&testpb.EchoReq{}), idOf(&testpb.EchoRsp{}), wire.ErrBadBody},
			{emoteType.ID, emoteType.ID, wire.ErrBadBody},
			{spellType.ID, spellType.ID, wire.ErrInternal},
		} {
			p.write(p.numberedBody(c.send, []byte{0xFF}))
			answer := p.await(c.answer)
			wantEqual(t, "error mark", answer.Error, true)
			wantEqual(t, "has a call number", answer.Call != 0, c.send.Kind() == wire.Request)
			wantError(t, link.ParseRefusal(answer.Body), c.want)
		}
		p.write(p.numbered(&testpb.EchoReq{}))
		p.read(new(testpb.EchoRsp))
		r.wantMetric("messages_refused_total", 7)
	})
}

func TestClientLearnsOnlyTheErrorsThatWereMeantForIt(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.onDo(func(_ context.Context, _ *evenstep.Session, text string) (string, error) {
			if text == "buy" {
				return "", fmt.Errorf("buying: %w", errNoGold.With("price", 30))
			}
			return "", errors.New("table accounts is locked")
		})
		evenstep.HandleNotify(r.srv, func(context.Context, *evenstep.Session, *testpb.Note) error { return errNoGold })
		ann := r.login("ann")
		_, err := ann.do("buy")
		wantEqual(t, "error", err.Error(), errNoGold.With("price", 30).Error())
		_, err = ann.do("fail")
		wantEqual(t, "error", err.Error(), wire.ErrInternal.Error())
		r.wantLog("table accounts is locked")
		say(t, ann, "")
		ann.inbox.want("refused 0x09000303 test.no_gold")
	})
}

func TestPanicCostsOneRequestOrOneHook(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{
			OnLogin: func(context.Context, *evenstep.Session) { panic("in OnLogin") },
			OnEnd:   func(*evenstep.Session, error) { panic("in OnEnd") },
		})
		r.defineRecordedData("bag", nil)
		r.onDo(func(context.Context, *evenstep.Session, string) (string, error) { panic("in a handler") })
		ann := r.login("ann")
		wantDoError(t, ann.Client, "", wire.ErrInternal)
		ann.echo("goes on")
		ann.Close()
		r.events.want("load bag", "save bag")
		r.wantMetric(`panics_total{in="handler"}`, 1)
		r.wantMetric(`panics_total{in="hook"}`, 2)
		r.wantLog("handler_test.go") // the stack
		r.wantNothingLeft()
	})
}

func TestMiddlewareWrapsEveryHandlerFromTheOutsideIn(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.srv.Use(func(next evenstep.Handler) evenstep.Handler {
			return func(ctx context.Context, s *evenstep.Session, msg wire.Message) (wire.Message, error) {
				r.events.add("saw %s", strings.TrimPrefix(msg.WireType().Name, "evenstep."))
				return next(ctx, s, msg)
			}
		}, func(next evenstep.Handler) evenstep.Handler {
			return func(ctx context.Context, s *evenstep.Session, msg wire.Message) (wire.Message, error) {
				if _, ok := msg.(*testpb.EchoReq); ok {
					return nil, errNoGold
				}
				rsp, err := next(ctx, s, msg)
				if done, ok := rsp.(*testpb.DoRsp); ok {
					done.Text += " and signed"
				}
				return rsp, err
			}
		})
		onRoomDo(r.defineChat(evenstep.RoomConfig[chat]{}), func(*evenstep.Member, string) error { return nil })
		ann := r.login("ann")
		_, err := client.Call(t.Context(), ann.Client, &testpb.EchoReq{})
		wantError(t, err, errNoGold)
		seat := ann.join("chat")
		text, err := do(seat, "done")
		must(t, err)
		wantEqual(t, "response", text, "done and signed")
		say(t, seat, "hi")
		r.events.want("saw EchoReq", "saw RoomJoinReq", "join ann", "saw DoReq", "saw Note")
	})
}

func TestSlowHandlerHoldsUpOnlyItsOwnSession(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.recordNotes()
		release := make(chan struct{})
		r.onDo(func(context.Context, *evenstep.Session, string) (string, error) { <-release; return "", nil })
		ann, bob := r.login("ann"), r.login("bob")
		ann.doLater("")
		say(t, ann, "ann")
		say(t, bob, "bob")
		settle()
		close(release)
		r.events.want("bob", "ann")
	})
}

func TestMistakeInRegisteringPanicsAndSaysWhatIsWrong(t *testing.T) {
	type session = *evenstep.Session
	for want, mistake := range map[string]func(*rig){
		"already has a handler": func(r *rig) { r.recordNotes(); r.recordNotes() },
		"share the id":          func(r *rig) { r.recordNotes(); mirror[impostor](r) },
		"belongs to Evenstep":   mirror[trespass],
		"is used as a notify":   mirror[testpb.DoReq],
		"must have the id 0x09000202": func(r *rig) {
			evenstep.Handle(r.srv, func(context.Context, session, *testpb.DoReq) (*testpb.BuyRsp, error) { return nil, nil })
		},
		"before serving": func(r *rig) { get(r.srv, "/"); r.recordNotes() },
		"defined twice":  func(r *rig) { r.defineChat(evenstep.RoomConfig[chat]{}); r.defineChat(evenstep.RoomConfig[chat]{}) },
		"needs a name":   func(r *rig) { evenstep.DefineRoom(r.srv, "", evenstep.RoomConfig[chat]{}) },
		"TickRate":       func(r *rig) { r.defineChat(evenstep.RoomConfig[chat]{TickRate: 1001}) },
		`a handler in rooms of kind "chat"`: func(r *rig) {
			evenstep.On(r.defineChat(evenstep.RoomConfig[chat]{}), func(*chat, *evenstep.Member, *testpb.Note) error { return nil })
		},
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %q", got)
				}
			}()
			mistake(newRig(t, evenstep.Config{}))
		})
	}
}

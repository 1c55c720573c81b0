package evenstep_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	pb "github.com/evenstep/evenstep/internal/contractpb"
	"github.com/evenstep/evenstep/wire"
)

// broken returns the field, rule and limit that err names.
func broken(err error) string {
	if reason, ok := errors.AsType[*wire.Error](err); ok && errors.Is(reason, wire.ErrInvalidField) {
		return strings.TrimSpace(fmt.Sprintln(reason.Args["field"], reason.Args["rule"], reason.Args["limit"]))
	}
	return key(err)
}

// A forged message has any id and body, as that of another build might.
type forged struct {
	wire.Bytes
	id wire.ID
}

func (f *forged) WireType() *wire.Type {
	return &wire.Type{ID: f.id, Name: "Forged", Codec: wire.Raw()}
}

func forge(like wire.Message, body string) *forged {
	return &forged{wire.Bytes{Data: []byte(body)}, like.WireType().ID}
}

func TestRulesAreCheckedBeforeMiddlewareAndHandlers(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.srv.Use(func(next evenstep.Handler) evenstep.Handler {
			return func(ctx context.Context, s *evenstep.Session, msg wire.Message) (wire.Message, error) {
				r.events.add("ran")
				return next(ctx, s, msg)
			}
		})
		evenstep.Handle(r.srv, func(context.Context, *evenstep.Session, *pb.OrderReq) (*pb.OrderRsp, error) { return nil, nil })
		ann, nan := r.login("ann"), math.NaN()
		for _, req := range []*pb.OrderReq{
			{},
			{Count: -2, Level: proto.Uint64(1), Name: "孙悟空", Tag: []byte{1}, Pay: &pb.OrderReq_Gold{Gold: 5}, Anything: nan},
			{Count: 99, Words: []string{"abc", "剑"}, Prices: map[string]float64{"abcd": 1}, Part: &pb.Part{Weight: 0.1}, Colour: pb.Colour_GREEN},
		} {
			_, err := client.Call(t.Context(), ann.Client, req)
			must(t, err)
			r.events.want("ran")
		}
		for want, req := range map[string]*pb.OrderReq{
			"count min -2":                {Count: -3},
			"count max 99":                {Count: 100},
			"level min 1":                 {Level: proto.Uint64(0)},
			"name max_chars 3":            {Name: "abcd"},
			"tag min_len 1":               {Tag: []byte{}},
			"tag max_len 2":               {Tag: []byte("abc")},
			"words max_count 2":           {Words: []string{"", "", ""}},
			"words[1] max_len 3":          {Words: []string{"", "剑a"}},
			`prices["a\n"] finite`:        {Prices: map[string]float64{"a\n": math.Inf(-1)}},
			"slots[-7].weight max 0.1":    {Slots: map[int32]*pb.Part{-7: {Weight: 0.11}}},
			"part.parts[1].weight finite": {Part: &pb.Part{Parts: []*pb.Part{{}, {Weight: float32(nan)}}}},
			"gold min 5":                  {Pay: &pb.OrderReq_Gold{}},
			"code min_chars 2":            {Pay: &pb.OrderReq_Code{Code: "剑"}},
			"colour max 2":                {Colour: 3},
			"boxed finite":                {Boxed: wrapperspb.Float(float32(nan))},
			"extra finite": {Extra: &structpb.Struct{Fields: map[string]*structpb.Value{
				"a": structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{structpb.NewNumberValue(nan), structpb.NewNumberValue(1)}}),
			}}},
			`prices["` + strings.Repeat("k", 32) + `"] max_key_len 4`: {Prices: map[string]float64{strings.Repeat("k", 9999): 1}},
		} {
			_, err := client.Call(t.Context(), ann.Client, req)
			wantEqual(t, "refusal", broken(err), want)
			r.events.want()
		}
		r.wantMetric(`messages_refused_total{reason="evenstep.invalid_field"}`, 17)
	})
}

func TestRulesCoverRealtimeMessagesArgumentsAndTransfers(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		kind := r.defineChat(evenstep.RoomConfig[chat]{
			New: func(room *evenstep.Room) (*chat, error) { return &chat{room}, room.Args(&pb.Hero{Name: "any"}) },
			Join: func(_ *chat, m *evenstep.Member) error {
				var hero pb.Hero
				err := m.Args(&hero)
				r.events.add("hero %q", hero.Name)
				return err
			},
			Close: func(*chat, context.Context) error { return nil },
		})
		evenstep.On(kind, func(_ *chat, _ *evenstep.Member, aim *pb.Aim) error { r.events.add("aim %v", aim.Angle); return nil })
		evenstep.HandleBulk(r.srv, func(context.Context, *evenstep.Session, *pb.Photo, wire.Incoming) error { return nil })
		ann := r.login("ann")

		_, err := ann.CreateRoom(t.Context(), client.RoomOptions{Kind: "chat", RoomArgs: &pb.Hero{Name: "too long"}})
		wantEqual(t, "room arguments", broken(err), "name max_len 4")
		wantEqual(t, "join arguments", broken(ann.tryJoin(client.JoinOptions{Kind: "chat", Args: &pb.Hero{Name: "too long"}})), "name max_len 4")
		wantEqual(t, "no arguments", broken(ann.tryJoin(client.JoinOptions{Kind: "chat"})), "name min_len 1")
		seat, err := ann.Join(t.Context(), client.JoinOptions{Kind: "chat", Args: &pb.Hero{Name: "ann"}})
		must(t, err)
		r.events.want(`hero ""`, `hero ""`, `hero "ann"`)

		must(t, seat.Send(&pb.Aim{Angle: float32(math.NaN())}))
		ann.inbox.want("refused 0x14000603 invalid_field")
		must(t, seat.Send(&pb.Aim{Angle: 1}))
		r.events.want("aim 1")

		err = ann.Transfer(t.Context(), &pb.Photo{Name: "too long"}, strings.NewReader("x"), wire.TransferOptions{})
		wantEqual(t, "description", broken(err), "name max_len 4")
	})
}

func TestAMessageTravelsOnlyInItsDirection(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		func() {
			defer func() {
				wantEqual(t, "refused a handler", strings.Contains(fmt.Sprint(recover()), "News goes only to clients"), true)
			}()
			evenstep.HandleNotify(r.srv, func(context.Context, *evenstep.Session, *pb.News) error { return nil })
		}()
		ann := r.login("ann")
		client.On(ann.Client, func(*pb.Aim, *client.Seat) { ann.inbox.add("aim") })
		wantError(t, ann.Send(&pb.News{}), wire.ErrWrongDirection)
		wantError(t, r.srv.Session("ann").Send(&pb.Aim{}), wire.ErrWrongDirection)

		must(t, ann.Send(forge(&pb.News{}, "")))
		ann.inbox.want("refused 0x14000503 unknown_message")
		must(t, r.srv.Session("ann").Send(forge(&pb.Aim{}, "")))
		ann.inbox.want("refused 0x14000603 wrong_direction")
	})
}

func TestWhatExceedsABudgetIsCountedAndStillSent(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		onRoomDo(r.defineChat(evenstep.RoomConfig[chat]{}), func(m *evenstep.Member, text string) error {
			return errors.Join(m.Room().Broadcast(&pb.Shout{Text: text}), m.Publish(&pb.Board{Text: text}))
		})
		ann := r.login("ann")
		client.On(ann.Client, func(*pb.Shout, *client.Seat) { ann.inbox.add("shout") })
		seat := ann.join("chat")
		r.login("bob").join("chat")
		for range 20 { // two members, each at exactly the budget
			mustDo(t, seat, "8 bytes.")
			pass(time.Second/4 - rtt)
		}
		r.wantMetric("over_budget_total", 0)

		pass(time.Second)
		ann.inbox.take()
		for range 5 {
			mustDo(t, seat, "9 bytes..")
		}
		ann.inbox.want("shout", "shout", "shout", "shout", "shout")
		r.wantMetric(`over_budget_total{limit="rate",type="Shout"}`, 1)
		r.wantMetric(`over_budget_total{limit="bytes",type="Shout"}`, 5)
		r.wantMetric(`over_budget_total{limit="bytes",type="Board"}`, 1)
	})
}

func TestErrorsAreShownOrRetriedByTheirType(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		answers := make(chan error, 9)
		answer := func() error { r.events.add("ran"); return <-answers }
		evenstep.Handle(r.srv, func(context.Context, *evenstep.Session, *pb.PriceReq) (*pb.PriceRsp, error) { return nil, answer() })
		evenstep.Handle(r.srv, func(context.Context, *evenstep.Session, *pb.OrderReq) (*pb.OrderRsp, error) { return nil, answer() })
		shown := &journal{t: t}
		ann := r.player(client.Config{Token: "ann", ShowError: func(err *wire.Error) { shown.add("%s", err.Key) }}).connect()
		price := func(ctx context.Context) error { _, err := client.Call(ctx, ann.Client, &pb.PriceReq{}); return err }
		order := func(ctx context.Context) error { _, err := client.Call(ctx, ann.Client, &pb.OrderReq{}); return err }
		busy, poor := pb.ErrShopBusy, pb.ErrShopNoGold
		for _, test := range []struct {
			ctx     context.Context
			call    func(context.Context) error
			answers []error
			shown   []string
		}{
			{t.Context(), price, []error{busy, busy, nil}, nil},
			{t.Context(), price, []error{busy, busy, busy, busy, busy}, nil},
			{t.Context(), price, []error{busy, poor}, []string{"shop.no_gold"}},
			{t.Context(), order, []error{busy}, nil},
			{client.Quiet(t.Context()), order, []error{poor}, nil},
		} {
			for _, err := range test.answers {
				answers <- err
			}
			start, tries := time.Now(), len(test.answers)
			wantError(t, test.call(test.ctx), test.answers[tries-1])
			pauses := time.Duration(1<<(tries-1)-1) * 200 * time.Millisecond
			wantBetween(t, "time", time.Since(start), pauses/2, pauses+time.Duration(tries)*2*rtt)
			wantEqual(t, "tries", len(r.events.take()), tries)
			shown.want(test.shown...)
		}
		must(t, ann.Send(&pb.Shout{}))
		shown.want("evenstep.unknown_message")
	})
}

package evenstep_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	pb "github.com/evenstep/evenstep/internal/contractpb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

// loginAt logs in a player of that version, whose inbox takes the newest messages too.
func (r *rig) loginAt(user string, version uint32) *player {
	p := r.player(client.Config{Token: user, Version: version})
	client.On(p.Client, func(news *pb.News, _ *client.Seat) { p.inbox.add("news %s", news.Text) })
	client.On(p.Client, func(board *pb.Board, _ *client.Seat) { p.inbox.add("board %s", board.Text) })
	client.On(p.Client, func(*pb.Spark, *client.Seat) { p.inbox.add("spark") })
	client.On(p.Client, func(*pb.OldNews, *client.Seat) { p.inbox.add("old news") })
	client.OnBulk(p.Client, func(*pb.Photo, wire.Incoming) error { p.inbox.add("photo"); return nil })
	return p.connect()
}

func TestBothSidesStateTheVersionThatTheyLink(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		ann := r.login("ann")
		wantEqual(t, "the client's", r.srv.Session("ann").Version(), pb.SchemaVersion)
		wantEqual(t, "the server's", ann.ServerVersion(), pb.SchemaVersion)
		wantEqual(t, "supported", ann.Supports((*pb.Spark)(nil)), true)

		bob := newRig(t, evenstep.Config{Versions: evenstep.Versions{Current: 2}}).login("bob")
		wantEqual(t, "supported by an old server", bob.Supports((*pb.Spark)(nil)), false)
		bob.echo("the rest works")
	})
}

func TestNoPathTakesANewerMessageToAnOldClient(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		onRoomDo(r.defineChat(evenstep.RoomConfig[chat]{}), func(from *evenstep.Member, text string) error {
			room := from.Room()
			if text == "soft" {
				return room.Broadcast(&pb.Spark{})
			}
			err := errors.Join(room.Broadcast(&pb.News{Text: "all"}), room.Broadcast(&testpb.Note{Text: "note"}))
			for m := range room.Members() {
				r.events.add("%s %d %t", m.UserID(), m.Version(), m.Supports((*pb.News)(nil)))
				err = errors.Join(err, m.Send(&pb.News{Text: "you"}), m.Publish(&pb.Board{Text: "a"}), m.Publish(&pb.Board{Text: "b"}))
			}
			return err
		})
		ann, bob := r.loginAt("ann", 3), r.loginAt("bob", 2)
		seat := ann.join("chat")
		bob.join("chat")
		r.events.take()
		mustDo(t, seat, "")
		r.events.want("ann 3 true", "bob 2 false")
		ann.inbox.want("news all", "note", "news you", "board a", "board b")
		mustDo(t, seat, "soft")
		ann.inbox.want("spark")

		for user, want := range map[string]error{"ann": nil, "bob": wire.ErrUnknownMessage} {
			s := r.srv.Session(user)
			wantEqual(t, "supported", s.Supports((*pb.News)(nil)), want == nil)
			must(t, s.Send(&pb.News{Text: "push"}))
			wantError(t, s.Transfer(t.Context(), &pb.Photo{}, strings.NewReader("x"), wire.TransferOptions{}), want)
		}
		settle()
		wantEqual(t, "pushes to ann", len(ann.inbox.take()), 2)
		bob.inbox.want("note")
		r.wantMetric("messages_withheld_total", 7)

		// Each user comes back to the seat with the other's version.
		ann, bob = r.loginAt("ann", 2), r.loginAt("bob", 3)
		ann.inbox.want()
		bob.inbox.want("board b")
	})
}

func TestAClientThatIsTooOldIsToldOnce(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Versions: evenstep.Versions{Oldest: 2, UpdateURL: "https://game.test/get", UpdateKey: "game.update"}})
		ann := r.player(client.Config{Token: "ann", Version: 1, ShowError: func(err *wire.Error) { r.events.add("%s %v", err.Key, err.Args) }})
		wantError(t, ann.tryConnect(time.Minute), wire.ErrUpdateRequired)
		pass(time.Minute)
		r.events.want("game.update map[oldest:2 url:https://game.test/get]")
		r.wantMetric(`client_versions_total{result="update_required",version="1"}`, 1)
		r.loginAt("bob", 2).echo("the oldest")
		r.wantMetric(`client_versions_total{result="degraded",version="2"}`, 1)
	})
}

func TestAServerDoesNotStartIfNoClientCouldLogIn(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{Versions: evenstep.Versions{Oldest: 4}})
		r.link()
		wantEqual(t, "named", strings.Contains(fmt.Sprint(r.served()), "Oldest is 4, above the schema's version of 3"), true)
	})
}

func TestADeprecatedMessageWorksThroughItsLastDay(t *testing.T) {
	simulate(t, func(t *testing.T) {
		pass(24*time.Hour - 5*time.Second)
		r := newRig(t, evenstep.Config{Versions: evenstep.Versions{Current: 40}})
		evenstep.Handle(r.srv, func(_ context.Context, s *evenstep.Session, _ *pb.OldReq) (*pb.OldRsp, error) {
			return nil, s.Send(&pb.OldNews{})
		})
		var p *player
		for _, version := range []uint32{1, 8, 9, 41, 4e9} {
			p = r.loginAt(fmt.Sprint(version), version)
			_, err := client.Call(t.Context(), p.Client, &pb.OldReq{})
			must(t, err)
			p.inbox.want("old news")
		}
		r.wantMetric(`deprecated_messages_total{type="OldReq",version="older"}`, 2)
		r.wantMetric(`deprecated_messages_total{type="OldReq",version="9"}`, 1)
		r.wantMetric(`deprecated_messages_total{type="OldNews",version="newer"}`, 2)

		pass(5 * time.Second)
		_, err := client.Call(t.Context(), p.Client, &pb.OldReq{})
		wantEqual(t, "refusal", fmt.Sprint(err), `evenstep.retired (0x00020008) message="OldReq" until="2000-01-01"`)
		wantEqual(t, "supported", p.Supports(&pb.OldReq{}), false)
		must(t, r.srv.Session(p.UserID()).Send(&pb.OldNews{}))
		p.inbox.want()
		r.wantMetric(`messages_withheld_total{reason="retired",type="OldNews"}`, 1)
		r.wantLog("past its last day")
	})
}

func TestAClientOutlivesWhatANewerServerSends(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.onDo(func(context.Context, *evenstep.Session, string) (string, error) {
			return "", wire.NewError(77, 9, 1, "new.error")
		})
		ann := r.login("ann")
		client.On(ann.Client, func(m *pb.Hero, _ *client.Seat) { ann.inbox.add("%s %v", m.Name, m.Colour) })
		client.On(ann.Client, func(m *pb.Banner, _ *client.Seat) { ann.inbox.add("%s %v", m.Name, m.Colour) })
		for _, msg := range []*forged{
			forge(&pb.Hero{}, "\x0a\x01a"+"\x10\x63"+"\x7a\x03new"), // colour 99, and field 15
			forge(&pb.Banner{}, `{"name": "b", "colour": "MAUVE", "new": [1]}`),
			{id: 0x63000103},
			forge(&pb.Hero{}, "\x0a\x7f"),
		} {
			must(t, r.srv.Session("ann").Send(msg))
		}
		ann.inbox.want("a 99", "b COLOUR_UNKNOWN", "refused 0x14000B03 bad_body")
		_, err := ann.do("")
		wantEqual(t, "an error of an unknown type", key(err), "new.error")
		ann.states.want()
	})
}

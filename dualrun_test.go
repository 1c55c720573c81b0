package evenstep_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	pb "github.com/evenstep/evenstep/internal/contractpb"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

type purse struct{ spent int }

func (p *purse) Clone() *purse { return &purse{p.spent} }

func orderAs(p *player, name string) {
	p.t.Helper()
	start := time.Now()
	rsp, err := client.Call(p.t.Context(), p.Client, &pb.OrderReq{Name: name})
	must(p.t, err)
	wantEqual(p.t, "the answer", rsp.Text, name)
	wantBetween(p.t, "its time", time.Since(start), rtt, rtt+time.Millisecond)
}

func TestADualRunAnswersFromTheOldHandlerWhateverTheNewDoes(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		r.defineChat(evenstep.RoomConfig[chat]{Join: func(*chat, *evenstep.Member) error {
			t.Error("the candidate reached a room")
			return nil
		}})
		data, opaque := evenstep.DefineData[purse](r.srv, nil, nil), evenstep.DefineData[chat](r.srv, nil, nil)
		old := func(ctx context.Context, s *evenstep.Session, req *pb.OrderReq) (*pb.OrderRsp, error) {
			data.Of(s).spent++
			if evenstep.IsDryRun(ctx) {
				t.Error("the old handler is in a dry run")
			}
			defer req.Reset()
			return &pb.OrderRsp{Text: req.Name, Time: 1}, nil
		}
		candidate := func(ctx context.Context, s *evenstep.Session, req *pb.OrderReq) (*pb.OrderRsp, error) {
			switch req.Name {
			case "dif":
				req.Name = "new"
			case "err":
				return nil, pb.ErrShopNoGold
			case "pan":
				opaque.Of(s)
			case "sit":
				<-ctx.Done()
			case "act":
				r.events.add("%s %s %t spent %d", s.UserID(), s.Attr("name"), evenstep.IsDryRun(ctx), data.Of(s).spent)
				data.Of(s).spent = 100
				_, _, _ = s.Quality(), s.RTT(), s.Context()
				s.Kick(nil)
				if _, err := s.Join(context.Background(), evenstep.JoinOptions{Kind: "chat"}); err == nil {
					t.Error("the candidate took a seat")
				}
				if err := errors.Join(s.Send(&testpb.Note{}), s.Transfer(ctx, &pb.Photo{}, strings.NewReader(""), wire.TransferOptions{})); err != nil {
					return nil, err
				}
			}
			return &pb.OrderRsp{Text: req.Name, Time: 2}, nil
		}
		evenstep.Handle(r.srv, evenstep.DualRun(old, candidate, evenstep.DualRunOptions{Sample: 1, Concurrency: 1, Ignore: []string{"time"}}))
		ann := r.loginAt("ann", 3)
		for _, name := range []string{"act", "act", "dif", "err", "pan", "sit", "ski"} {
			orderAs(ann, name)
		}
		pass(5 * time.Second)
		r.events.want("ann ANN true spent 0", "ann ANN true spent 1")
		ann.inbox.want()
		ann.states.want()
		for result, want := range map[string]float64{"same": 2, "different": 2, "panic": 1, "timeout": 1, "skipped": 1} {
			r.wantMetric(`dual_runs_total{result="`+result+`",type="OrderReq"}`, want)
		}
		r.wantLog("in=[text] request=")
		r.wantLog("shop.no_gold")
		r.wantLog("give it a method Clone()")
	})
}

func TestADualRunSamplesAndOutlivesThePanicsOfTheOldHandler(t *testing.T) {
	simulate(t, func(t *testing.T) {
		r := newRig(t, evenstep.Config{})
		handler := func(_ context.Context, _ *evenstep.Session, req *pb.OrderReq) (*pb.OrderRsp, error) {
			return &pb.OrderRsp{Text: req.Name[:1]}, nil
		}
		evenstep.Handle(r.srv, evenstep.DualRun(handler, handler, evenstep.DualRunOptions{Sample: 0.5, Concurrency: 1}))
		ann := r.login("ann")
		for range 30 {
			_, err := client.Call(t.Context(), ann.Client, &pb.OrderReq{})
			wantError(t, err, wire.ErrInternal)
		}
		for range 200 {
			orderAs(ann, "a")
		}
		wantBetween(t, "samples", r.metric(`dual_runs_total{result="same",type="OrderReq"}`), 50, 150) // seven standard deviations
		r.wantMetric(`dual_runs_total{result="skipped",type="OrderReq"}`, 0)
	})
}

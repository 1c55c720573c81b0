package matchmaking_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/evenstep/evenstep"
	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/matchmaking"
	"github.com/evenstep/evenstep/internal/clustered"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/fleet"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestAHandlerOnAModulesNodeEntersAndCancels(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{})
	r.game = func(n *node, _ *matchmaking.Config) {
		evenstep.Handle(n.srv, func(ctx context.Context, s *evenstep.Session, req *testpb.DoReq) (*testpb.DoRsp, error) {
			if n.srv.Session(s.UserID()) != nil {
				return nil, errors.New("it was not routed")
			}
			if req.Text == "enter" {
				id, err := n.main.Enter(ctx, s, solo)
				return &testpb.DoRsp{Text: id}, err
			}
			queue, err := matchmaking.Waiting(ctx, n.Node.Node, s)
			cancelled, failed := matchmaking.Cancel(ctx, n.Node.Node, s)
			return &testpb.DoRsp{Text: fmt.Sprint(queue, " ", cancelled)}, errors.Join(err, failed)
		})
	}
	r.add(cluster.Game, 9)
	gateway := r.add(cluster.Gateway)
	do := func(c *client.Client, text string) (answer string, err error) {
		clustertest.Await(t, "the cluster is available", func() bool {
			var rsp *testpb.DoRsp
			rsp, err = client.Call(t.Context(), c, &testpb.DoReq{Text: text})
			answer = rsp.GetText()
			return !errors.Is(err, wire.ErrUnavailable)
		})
		return answer, err
	}
	enter := func(c *client.Client) string {
		id, err := do(c, "enter")
		if err != nil {
			t.Fatal(err)
		}
		return id
	}
	anns, bobs := gateway.Connect("ann"), gateway.Connect("bob")
	ann, bob := player{gateway.Server.Session("ann"), gateway}, player{gateway.Server.Session("bob"), gateway}
	hers := enter(anns)
	if _, err := do(anns, "enter"); !errors.Is(err, wire.ErrAlreadyQueued) {
		t.Errorf("a second ticket: %v", err)
	}
	if got, err := do(anns, "cancel"); got != "main true" || err != nil {
		t.Errorf("cancelling: %q, %v", got, err)
	}
	ann.ends(hers, wire.ErrTicketCancelled)
	hers, his := enter(anns), enter(bobs)
	if a, b := ann.ends(hers, nil), bob.ends(his, nil); a.Match != b.Match {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestADryRunNeitherEntersNorCancels(t *testing.T) {
	t.Parallel()
	n := newRig(t, matchmaking.Config{}).add(cluster.Both)
	ann, bob := n.login("ann"), n.login("bob")
	ann.enter(matchmaking.Ticket{Region: "moon"})
	clustertest.DryRun(t, ann.Session, func(ctx context.Context, s *evenstep.Session) error {
		_, err := n.main.Enter(ctx, bob.Session, solo)
		_, failed := matchmaking.Cancel(ctx, n.Node.Node, s)
		return errors.Join(err, failed)
	})
	if hers, his := ann.waiting(), bob.waiting(); hers != "main" || his != "" {
		t.Errorf("they wait in %q and %q", hers, his)
	}
}

// Nothing tells a player of a ticket that their gateway never put in the queue.
func TestEnterDoesNotPromiseATicketThatAGatewayNeverConfirmed(t *testing.T) {
	t.Parallel()
	r := newRig(t, matchmaking.Config{TeamSize: 2})
	cut, entering := r.add(cluster.Gateway), r.add(cluster.Both)
	ann := cut.login("ann")
	last := clustertest.Start(t, clustertest.Options{
		Cluster: cluster.Config{Role: cluster.Gateway, NATS: cluster.NATS{URL: r.nats.URL()}},
		Game: func(_ *evenstep.Server, node *cluster.Node) {
			for _, method := range []string{"open", "settle"} {
				clustered.Of(node).Inside.OnCall("matchmaking.1."+method, func(context.Context, fleet.NodeID, []byte) ([]byte, error) {
					cut.Sever() // which has made its berth by now
					return []byte("{}"), nil
				})
			}
		},
	})
	clustertest.Meet(t, last, entering.Node)
	last.Connect("bob")
	s, err := entering.Server.Find(t.Context(), ann.UserID())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := entering.main.Enter(t.Context(), s, matchmaking.Ticket{Party: []matchmaking.Player{{UserID: "bob"}}}); !errors.Is(err, wire.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
}

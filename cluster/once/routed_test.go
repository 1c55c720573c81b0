package once_test

import (
	"context"
	"testing"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestAModulesNodeKeepsTheAnswerThoughTheGatewayDies(t *testing.T) {
	t.Parallel()
	url, st := brokertest.One(t).URL(), newStall(t)
	gateways, routed := &shop{t: t}, &shop{t: t, work: st.work}
	module, a, b := routed.open(url, 9), gateways.open(url), gateways.open(url)
	clustertest.Meet(t, module.Node, a.Node, b.Node)
	c := a.Connect("ann")
	calling, hangUp := context.WithCancel(t.Context())
	go func() { _, _ = client.Call(calling, c, &testpb.DoReq{Text: "k"}) }()
	st.await(t)
	a.Kill()
	hangUp()
	c.Close()
	st.resume()

	c = b.Connect("ann")
	gets(t, c, "k", "1")
	fails(t, c, "k:other", wire.ErrKeyReused)
	gets(t, b.Connect("bob"), "k", "2")

	module.Stop()
	clustertest.Await(t, "the module's node is gone", func() bool { return len(b.Nodes()) == 1 })
	gets(t, c, "k", "1") // from the gateway's own handler
	routed.ran(false, false)
	gateways.ran()
}

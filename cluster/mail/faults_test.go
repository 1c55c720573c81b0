package mail_test

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/cluster"
	"github.com/evenstep/evenstep/cluster/mail"
	"github.com/evenstep/evenstep/internal/broker"
	"github.com/evenstep/evenstep/internal/brokertest"
	"github.com/evenstep/evenstep/internal/clustertest"
	"github.com/evenstep/evenstep/internal/testpb"
	"github.com/evenstep/evenstep/wire"
)

func TestLettersSurviveAKilledProcess(t *testing.T) {
	t.Parallel()
	const variable = "MAIL_TEST_STORE"
	embedded := func(dir string) *post {
		return start(t, clustertest.Options{Cluster: cluster.Config{NATS: cluster.NATS{Dir: dir}}}, mail.Config{})
	}
	if dir := os.Getenv(variable); dir != "" {
		p := embedded(dir)
		p.send("ann", "read")
		p.ack("ann", "read")
		for i := range 200 {
			p.send("ann", fmt.Sprint(i))
			fmt.Println("stored", i)
		}
		_, _ = os.Stdin.Read(make([]byte, 1)) // until it is killed, or its parent dies
		return
	}
	dir := t.TempDir()
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), variable+"="+dir)
	_, err := child.StdinPipe()
	must(t, err)
	out, err := child.StdoutPipe()
	must(t, err)
	must(t, child.Start())
	var stored []string
	for lines := bufio.NewScanner(out); lines.Scan(); {
		if id, ok := strings.CutPrefix(lines.Text(), "stored "); !ok {
			t.Log(lines.Text())
		} else if stored = append(stored, id); len(stored) == 20 {
			must(t, child.Process.Kill())
		}
	}
	if err := child.Wait(); err == nil || len(stored) < 20 {
		t.Fatalf("the child stored %d letters and ended with %v", len(stored), err)
	}

	p := embedded(dir)
	p.send("ann", "read")
	if slices.Contains(p.waiting("ann"), "read") {
		t.Error("a retry brought an acknowledged letter back")
	}
	var in inbox
	p.Connect("ann", in.subscribe)
	in.begins(t, stored...)
}

func TestLettersSurviveTheLossOfTheirLeader(t *testing.T) {
	t.Parallel()
	servers := brokertest.Three(t)
	p := start(t, on(servers.URL()), mail.Config{})
	var in inbox
	p.Connect("ann", in.subscribe)
	p.send("ann", "1", "2")

	b := brokertest.Open(t, servers.URL())
	stream, err := b.JetStream().Stream(t.Context(), b.Name("mail"))
	must(t, err)
	leader := stream.CachedInfo().Cluster.Leader
	servers[slices.IndexFunc(servers, func(s *brokertest.Server) bool { return s.Name() == leader })].Stop()

	p.send("ann", "2", "3")
	p.holds("ann", "1", "2", "3")
	in.begins(t, "1", "2", "3")
}

func TestSessionsGoOnWhileNATSIsSilent(t *testing.T) {
	t.Parallel()
	server := brokertest.One(t)
	link := brokertest.Proxy(t, server.Addr())
	gateway, sender := start(t, on(link.URL()), mail.Config{}), start(t, on(server.URL()), mail.Config{})
	var in inbox
	c := gateway.Connect("ann", in.subscribe)
	gateway.send("ann", "1")
	in.begins(t, "1")

	link.CutReplies()
	sender.send("ann", "2") // its wake-up is lost with the connection
	var err error
	clustertest.Await(t, "Send is refused", func() bool {
		if _, err = gateway.notes.Send(t.Context(), "bob", nil, mail.Options{ID: "1"}); err == nil {
			t.Fatal("Send succeeded without an answer from NATS")
		}
		_, failed := client.Call(t.Context(), c, &testpb.EchoReq{})
		must(t, failed)
		reason, ok := errors.AsType[*wire.Error](err)
		return ok && reason.Is(wire.ErrUnavailable) && reason.Args["cause"] == "nats"
	})
	link.Heal()
	in.begins(t, "1", "2")
}

func TestMailboxOfANewerFormatIsLeftAlone(t *testing.T) {
	t.Parallel()
	url := brokertest.One(t).URL()
	p, b := start(t, on(url), mail.Config{}), brokertest.Open(t, url)
	subject := b.Subject("records", "mail", "ann")
	_, err := b.JetStream().Publish(t.Context(), subject, []byte("\x02later"))
	must(t, err)
	if err := p.try("ann", nil, mail.Options{}); !errors.Is(err, broker.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
	stream, err := b.JetStream().Stream(t.Context(), b.Name("mail"))
	must(t, err)
	if stored, err := stream.GetLastMsgForSubject(t.Context(), subject); err != nil || string(stored.Data) != "\x02later" {
		t.Errorf("the record became %v, %v", stored, err)
	}
}

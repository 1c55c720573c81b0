// Pitaya serves the benchmarks with Pitaya v2, set up as cheaply as it allows:
// raw bytes, numbered routes, no compression, no logging and no metrics.
//
// It is a module of its own because Pitaya needs versions of gRPC, etcd and
// Prometheus that are years older than Evenstep's.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"strconv"
	"sync"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/topfreegames/pitaya/v2"
	"github.com/topfreegames/pitaya/v2/acceptor"
	"github.com/topfreegames/pitaya/v2/component"
	"github.com/topfreegames/pitaya/v2/config"
	pitayalogrus "github.com/topfreegames/pitaya/v2/logger/logrus"
)

const (
	serverType = "bench"
	group      = "room"
	saidRoute  = "Game.Said"
)

func main() {
	mode := flag.String("mode", "echo", "echo, fanout, batched or idle")
	tick := flag.Duration("tick", time.Second/15, "the period of batched writes")
	heartbeat := flag.Duration("heartbeat", 5*time.Second, "the heartbeat interval")
	flag.Parse()

	quiet := logrus.New()
	quiet.Level = logrus.FatalLevel
	pitaya.SetLogger(pitayalogrus.NewWithLogger(quiet))

	settings := config.NewDefaultBuilderConfig()
	settings.PitayaConfig.MessageCompression = false
	settings.PitayaConfig.HearbeatInterval = *heartbeat
	builder := pitaya.NewDefaultBuilder(true, serverType, pitaya.Standalone, nil, settings)
	tcp := acceptor.NewTCPAcceptor("127.0.0.1:0")
	builder.AddAcceptor(tcp)
	app := builder.Build()

	game := &Game{app: app, grouped: *mode == "fanout" || *mode == "batched", batched: *mode == "batched"}
	app.Register(game)
	must(app.SetDictionary(map[string]uint16{"Game.Join": 1, "Game.Echo": 2, "Game.Say": 3, saidRoute: 4}))
	must(app.GroupCreate(context.Background(), group))
	if game.batched {
		go game.flushEvery(*tick)
	}

	go app.Start()
	for tcp.GetAddr() == "" { // Pitaya does not say when it listens
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println(tcp.GetAddr())
	select {}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// Game has the handlers, which Pitaya finds by reflection.
type Game struct {
	component.Base
	app              pitaya.Pitaya
	grouped, batched bool

	mu   sync.Mutex
	said []byte
}

// Join binds the session to a user, which pushes need.
func (g *Game) Join(ctx context.Context) ([]byte, error) {
	session := g.app.GetSessionFromCtx(ctx)
	user := strconv.FormatInt(session.ID(), 10)
	err := session.Bind(ctx, user)
	if err == nil && g.grouped {
		err = g.app.GroupAddMember(ctx, group, user)
	}
	return []byte("joined"), err
}

// Echo answers with the request.
func (g *Game) Echo(_ context.Context, payload []byte) ([]byte, error) { return payload, nil }

// Say passes a message to the group, now or with the next batch.
func (g *Game) Say(ctx context.Context, payload []byte) {
	if !g.batched {
		g.broadcast(ctx, payload)
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.said = append(g.said, payload...)
}

func (g *Game) flushEvery(tick time.Duration) {
	var batch []byte
	for range time.Tick(tick) {
		g.mu.Lock()
		batch, g.said = g.said, batch[:0]
		g.mu.Unlock()
		if len(batch) > 0 {
			g.broadcast(context.Background(), batch)
		}
	}
}

func (g *Game) broadcast(ctx context.Context, payload []byte) {
	_ = g.app.GroupBroadcast(ctx, serverType, group, saidRoute, payload) // the load generator notices what is missing
}

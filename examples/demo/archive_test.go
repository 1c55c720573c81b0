package demo

import (
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/evensteptest"
	"github.com/evenstep/evenstep/examples/demo/fight"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/replay"
)

// Nothing here runs the module.
const fakeModule = "\x00asm and so on"

func get(g *Game, path string, header ...string) *httptest.ResponseRecorder {
	req, rsp := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
	for i := 0; i < len(header); i += 2 {
		req.Header.Set(header[i], header[i+1])
	}
	g.Handler().ServeHTTP(rsp, req)
	return rsp
}

func TestARequestWaitsForTheModuleWhichComesZippedAndTagged(t *testing.T) {
	inGame(t, yard(), func(t *testing.T, _ *evensteptest.Server, g *Game) {
		early := make(chan *httptest.ResponseRecorder, 1)
		go func() { early <- get(g, "/fight.wasm", "Accept-Encoding", "br, gzip") }()
		if settle(); len(early) != 0 {
			t.Fatal("it was answered before the build")
		}
		wantError(t, g.SetModule([]byte(fakeModule)), nil)
		rsp := <-early
		zipped, err := gzip.NewReader(rsp.Body)
		if err != nil {
			t.Fatal(err)
		}
		if body, _ := io.ReadAll(zipped); string(body) != fakeModule || rsp.Header().Get("Content-Type") != "application/wasm" {
			t.Errorf("%q, %v", body, rsp.Header())
		}
		if again := get(g, "/fight.wasm", "Accept-Encoding", "gzip", "If-None-Match", rsp.Header().Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("with its tag: %d", again.Code)
		}
		if plain := get(g, "/fight.wasm", "Accept-Encoding", "gzip;q=0"); plain.Body.String() != fakeModule {
			t.Errorf("without gzip: %q", plain.Body)
		}
	})
}

func TestAReplayIsServedWholeWithItsModule(t *testing.T) {
	inGame(t, yard(pb.Kind_KIND_SLIME), func(t *testing.T, server *evensteptest.Server, g *Game) {
		wantError(t, g.SetModule([]byte(fakeModule)), nil)
		ann := visit(t, server, "Ann", "")
		ann.mustStart(t, ann.monsters(pb.Kind_KIND_SLIME)[0].ID())
		url := "/replays/" + heard[*pb.FightBegan](ann)[0].Bout.Match
		rsp := get(g, url) // in mid-fight
		for tries := 0; rsp.Code == http.StatusNotFound && tries < 9; tries++ {
			rsp = get(g, url)
		}
		r, err := replay.Parse(rsp.Body.Bytes())
		if err != nil || await[*pb.FightEnded](t, ann).ReplayUrl != url {
			t.Fatalf("%d, %v", rsp.Code, err)
		}
		if verdict, err := replay.Verify(t.Context(), r, fight.Game); err != nil || verdict.Status != replay.Verified {
			t.Errorf("%+v, %v", verdict, err)
		}
		restarted := New(g.config)
		for _, g := range []*Game{g, restarted} {
			module := get(g, fmt.Sprintf("/replays/modules/%x.wasm", r.Header.Module)).Body.Bytes()
			if sha256.Sum256(module) != r.Header.Module || string(module) != fakeModule {
				t.Errorf("its module is %q", module)
			}
		}
		for path, want := range map[string]int{
			"/replays/absent": http.StatusNotFound, "/replays/modules/" + strings.Repeat("0", 64) + ".wasm": http.StatusNotFound,
			"/replays/..%2Fguest-key.json": http.StatusBadRequest, "/replays/modules/..%2Fx.wasm": http.StatusBadRequest,
			"/replays/" + strings.Repeat("a", 81): http.StatusBadRequest,
		} {
			if got := get(g, path).Code; got != want {
				t.Errorf("%s: %d", path, got)
			}
		}
	})
}

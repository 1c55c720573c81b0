package s3_test

import (
	"crypto/sha256"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/evenstep/evenstep/internal/golden"
	"github.com/evenstep/evenstep/replay"
	"github.com/evenstep/evenstep/replay/s3"
)

// What is under each key is as in a folder, which package replay tests.
func TestTheKeysInABucketStay(t *testing.T) {
	var requests []string
	store := must(s3.Open(s3.Config{
		Endpoint: "https://s3.test", Bucket: "bucket", Prefix: "/game/ranked/", Region: "here", Logger: silent,
		Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
			requests = append(requests, strings.TrimSpace(r.Method+" "+r.URL.Path+" "+r.URL.Query().Get("prefix")))
			body := "a module"
			if r.URL.Query().Has("prefix") {
				body = "<ListBucketResult><Contents><Key>game/ranked/%2Da%2Fb.replay</Key></Contents></ListBucketResult>"
			}
			header := http.Header{"Last-Modified": {"Mon, 04 May 2026 03:02:01 GMT"}}
			return &http.Response{StatusCode: http.StatusOK, Header: header, Body: io.NopCloser(strings.NewReader(body)), Request: r}, nil
		}),
	}))
	const id = "-a/b"
	ctx := t.Context()
	check(t, replay.Save(ctx, store, id, nil))
	must(replay.Load(ctx, store, id))
	must(replay.LoadModule(ctx, store, sha256.Sum256(module)))
	_, _ = replay.LoadVerdict(ctx, store, id) // it gets the module
	if ids := must(replay.List(ctx, store)); !slices.Equal(ids, []string{id}) {
		t.Errorf("it lists %q", ids)
	}
	if want := golden.Value(t, "keys-1.json", func() []string { return requests }); !slices.Equal(requests, want) {
		t.Errorf("got %q", requests)
	}
}

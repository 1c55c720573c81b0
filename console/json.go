package console

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"unicode/utf8"
)

const maxBody = 1 << 20

// A failure is an error with its HTTP status. Any other error is a 503.
type failure struct {
	status int
	text   string
}

func (f failure) Error() string { return f.text }

func invalid(format string, args ...any) error {
	return failure{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func notFound(text string) error { return failure{http.StatusNotFound, text} }

func refuse(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if f, ok := errors.AsType[failure](err); ok {
		status = f.status
	}
	respond(w, status, map[string]string{"error": err.Error()})
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only the connection can fail
}

func inJSON(answer func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, err := answer(r); err != nil {
			refuse(w, err)
		} else {
			respond(w, http.StatusOK, body)
		}
	}
}

// decode is strict: a misspelt "seconds" must not become a ban for ever.
func decode(r *http.Request, into any) error {
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return failure{http.StatusUnsupportedMediaType, "send the body as application/json"}
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxBody+1))
	switch {
	case err != nil:
		return invalid("reading the body: %v", err)
	case len(body) > maxBody:
		return failure{http.StatusRequestEntityTooLarge, "the body is over 1 MiB"}
	case !utf8.Valid(body) || !json.Valid(body):
		return invalid("the body is not JSON in UTF-8")
	}
	d := json.NewDecoder(bytes.NewReader(body))
	d.DisallowUnknownFields()
	if err := d.Decode(into); err != nil {
		return invalid("%v", err)
	}
	return nil
}

// parameters is as strict: a misspelt "search" must not give a script everyone.
func parameters(r *http.Request, known ...string) (url.Values, error) {
	v, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, invalid("the query: %v", err)
	}
	for name := range v {
		if !slices.Contains(known, name) {
			return nil, invalid("unknown parameter %q; this path takes %q", name, known)
		}
	}
	return v, nil
}

// unrouted says in JSON what mux would say in plain text.
func unrouted(mux *http.ServeMux) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		other := *r
		for _, other.Method = range []string{http.MethodGet, http.MethodPost} {
			if _, pattern := mux.Handler(&other); pattern != r.Pattern {
				w.Header().Add("Allow", other.Method)
			}
		}
		if allowed := w.Header().Values("Allow"); allowed != nil {
			refuse(w, failure{http.StatusMethodNotAllowed, fmt.Sprintf("this path takes %q", allowed)})
		} else {
			refuse(w, notFound("the API has no such path"))
		}
	}
}

package web

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"rankd/cmd/rankd/internal/acl"
)

// guard signs the request's user in. It refuses requests from the pages of other sites.
func (s *site) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if from := r.Header.Get("Sec-Fetch-Site"); from == "cross-site" || from == "same-site" {
			http.Error(w, "Pages of other sites cannot read this.", http.StatusForbidden)
			return
		}
		if s.needsCertificate && len(r.TLS.VerifiedChains) == 0 {
			http.Error(w, "This server needs a client certificate, and the browser has sent none.", http.StatusForbidden)
			return
		}
		switch user := s.signIn(r); {
		case user == nil && !s.server.KnowsUsers() && s.server.Settings().Meet != "":
			http.Error(w, "This node has yet to get the users from the other groups.", http.StatusServiceUnavailable)
		case user == nil:
			if !strings.HasPrefix(r.URL.Path, "/api/") { // The console asks with its own form.
				w.Header().Set("WWW-Authenticate", `Basic realm="rankd", charset="UTF-8"`)
			}
			http.Error(w, "A user's name and password are needed.", http.StatusUnauthorized)
		case !user.gavePassword && isHostName(r.Host):
			// Another site could point its own host name at this address (DNS rebinding).
			http.Error(w, "Without a password the console answers only at an IP address or localhost.", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), visitorKey{}, user)))
		}
	})
}

func isHostName(hostAndPort string) bool {
	host := (&url.URL{Host: hostAndPort}).Hostname()
	return host != "localhost" && net.ParseIP(host) == nil
}

// credentialsOf also reads the page's own scheme, since basic authentication cannot carry a name with a colon.
func credentialsOf(r *http.Request) (name, password string) {
	if form, isForm := strings.CutPrefix(r.Header.Get("Authorization"), "Form "); isForm {
		values, _ := url.ParseQuery(form) // A part that is malformed counts as empty.
		return values.Get("user"), values.Get("password")
	}
	name, password, _ = r.BasicAuth()
	return name, password
}

// signIn returns nil unless the request's name and password are accepted.
func (s *site) signIn(r *http.Request) *visitor {
	name, password := credentialsOf(r)
	if name == "" && password == "" && !s.server.IsOpen() {
		return nil // Every visit starts like this, so it is no failure for ACL LOG.
	}
	name = cmp.Or(name, acl.DefaultName)
	// A user who needs no password accepts any. Asking before and after covers a change during the sign-in.
	wasOpen := s.acceptsAnyPassword(name)
	login, err := s.server.SignIn(name, password, fmt.Sprintf("addr=%s name=console", r.RemoteAddr))
	if err != nil {
		return nil
	}
	gavePassword := password != "" && !wasOpen && !s.acceptsAnyPassword(name)
	return &visitor{login: login, name: name, gavePassword: gavePassword, isSharded: s.server.Groups.View() != nil}
}

func (s *site) acceptsAnyPassword(name string) bool {
	user := s.server.Users().Get(name)
	return user != nil && user.NoPass()
}

// guardProfiles asks for the right to run MONITOR, which also shows what the whole server does, and slows it down.
func (s *site) guardProfiles(next http.Handler) http.Handler {
	return s.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !visitorOf(r).may("monitor") {
			http.Error(w, "Profiles are for users who may run MONITOR.", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	}))
}

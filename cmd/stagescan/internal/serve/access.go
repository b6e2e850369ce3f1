package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// Access says whom to answer.
type Access struct {
	// Token, if set, must come with every request: as a bearer token, or as the password of any user.
	Token string
	// ProxyAuthenticates is the operator's promise that all requests come through a proxy that authenticates
	// them.
	ProxyAuthenticates bool
	// Hosts are the names by which the server is reached, besides localhost and its own address. See [ParseHosts].
	Hosts []string
}

// minTokenLength makes a token too long to guess over a network.
const minTokenLength = 16

var tokenForm = regexp.MustCompile(`^[!-~]+$`)

// ParseToken reads the text of a file that holds a token. Its errors do not quote it.
func ParseToken(text string) (string, error) {
	switch token := strings.TrimSpace(text); {
	case len(token) < minTokenLength:
		return "", fmt.Errorf("the token is shorter than %d characters; openssl rand -hex 24 makes one", minTokenLength)
	case !tokenForm.MatchString(token):
		return "", errors.New("the token must be one word of printable ASCII, with nothing else in the file")
	default:
		return token, nil
	}
}

var hostForm = regexp.MustCompile(`^[a-z0-9_.:-]+$`)

// ParseHosts reads host names as an operator typed them, also with a port or as a URL.
func ParseHosts(typed []string) (hosts []string, err error) {
	for _, text := range typed {
		address := strings.TrimSpace(text)
		if u, err := url.Parse(address); err == nil && u.Host != "" {
			address = u.Host
		}
		host := hostOf(address)
		if !hostForm.MatchString(host) {
			return nil, fmt.Errorf("%q is no host name, such as spark-history.example.com", text)
		}
		hosts = append(hosts, host)
	}
	return hosts, nil
}

// hostOf drops the port of an address, and spells its host in one way.
func hostOf(address string) string {
	if ip, err := netip.ParseAddr(address); err == nil {
		return ip.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: address}).Hostname()), ".")
}

// Listen opens an address. It refuses one that other machines can reach, unless somebody authenticates their requests.
func (a Access) Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", strings.TrimSpace(address))
	if err != nil {
		return nil, fmt.Errorf("%w; give a host and a port, such as 127.0.0.1:18080", err)
	}
	if err := a.allows(resolved); err != nil {
		return nil, err
	}
	return net.ListenTCP("tcp", resolved)
}

func (a Access) allows(address *net.TCPAddr) error {
	if !address.IP.IsLoopback() && a.Token == "" && !a.ProxyAuthenticates {
		return fmt.Errorf("other machines could read every run at %s; give --token-file, or --proxy-authenticates if nobody reaches it but through a proxy that does", address)
	}
	return nil
}

// refusal is an answer that the guard gives itself.
type refusal struct {
	status int
	text   string
	header http.Header
}

func (r *refusal) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	maps.Copy(w.Header(), r.header)
	http.Error(w, r.text, r.status)
}

// check returns nil for a request that may be answered.
//
// A page of another site can make a browser send requests here. With a name of its own that it
// points at this address it could also read the answers, which is why the Host must be known.
func (a Access) check(r *http.Request) *refusal {
	switch {
	case !a.knowsHost(r):
		return &refusal{status: http.StatusForbidden, text: "this server does not answer to the name in the request; --host adds one"}
	case a.isForeign(r):
		return &refusal{status: http.StatusForbidden, text: "this server does not answer the pages of other sites"}
	case a.Token != "" && !a.hasToken(r):
		challenge := http.Header{"Www-Authenticate": {`Basic realm="stagescan"`, `Bearer realm="stagescan"`}}
		return &refusal{http.StatusUnauthorized, "give the server's token, as a bearer token or as the password of any user", challenge}
	}
	return nil
}

func (a Access) knowsHost(r *http.Request) bool {
	host := hostOf(r.Host)
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsLoopback() {
		return true
	}
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return host == "localhost" || slices.Contains(a.Hosts, host) || (local != nil && host == hostOf(local.String()))
}

// isForeign reports whether another site's page made the request, unless the reader followed a link there.
func (a Access) isForeign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		// A proxy may have replaced the Host with ours.
		u, err := url.Parse(origin)
		isOurs := err == nil && (strings.EqualFold(u.Host, r.Host) || slices.Contains(a.Hosts, hostOf(u.Host)))
		return !isOurs
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

func (a Access) hasToken(r *http.Request) bool {
	_, given, isBasic := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); !isBasic && strings.EqualFold(scheme, "Bearer") {
		given = token
	}
	// Comparing hashes keeps the token's length out of the time that it takes.
	got, want := sha256.Sum256([]byte(strings.TrimSpace(given))), sha256.Sum256([]byte(a.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

package acl

import "fmt"

// Reason says what a user was refused.
type Reason uint8

// The reasons are in Redis's order, in which a later one is the better explanation.
const (
	DeniedCommand Reason = iota + 1
	DeniedKey
	DeniedAuth
	DeniedChannel
)

// String returns the reason as ACL LOG shows it.
func (r Reason) String() string {
	return [...]string{DeniedCommand: "command", DeniedKey: "key", DeniedAuth: "auth", DeniedChannel: "channel"}[r]
}

// maxObjectBytes bounds how much of a key, a channel or a name a denial keeps.
const maxObjectBytes = 1024

// Denial is a refused call or sign-in.
type Denial struct {
	Reason Reason
	User   string
	Object string // is the command, the key or the channel

	// explanation replaces the usual message if the call reaches keys that it does not name.
	explanation string
	isOfSort    bool
}

func (v *verdict) denial(u *User, c *Command, args [][]byte) *Denial {
	d := &Denial{Reason: v.reason, User: u.name, Object: clip(v.object)}
	switch {
	case v.lacksListUsers:
		d.Object = listUsers
		d.explanation = fmt.Sprintf("User %s has no permissions to run the '%s' command, which '%s' needs", u.name, listUsers, c.name)
	case v.reason == DeniedCommand:
		d.Object = c.name
	case v.lacks.access != 0 && c.reach == joins:
		d.Object, d.isOfSort = clip(v.lacks.pattern), true
		d.explanation = parseSort(args).joinOption + " option of SORT denied due to insufficient ACL permissions."
	case v.lacks.access != 0:
		d.Object = clip(v.lacks.pattern)
		if v.lacks.isArchives {
			d.Object += archiveInfix + "*"
		}
		verb := [...]string{Read: "read", Write: "write"}[v.lacks.access]
		d.explanation = fmt.Sprintf("User %s has no permissions to %s all keys that match '%s', which '%s' needs", u.name, verb, d.Object, c.name)
	}
	return d
}

func clip[Text string | []byte](text Text) string {
	return string(text[:min(len(text), maxObjectBytes)])
}

// Error returns the reply to the client.
func (d *Denial) Error() string {
	switch {
	case d.isOfSort:
		return "ERR " + d.Message()
	case d.Reason == DeniedAuth:
		return "WRONGPASS " + d.Message()
	}
	return "NOPERM " + d.Message()
}

// Message is Error without its code. As in Redis, it does not repeat a key or a channel.
func (d *Denial) Message() string {
	if d.explanation == "" && (d.Reason == DeniedKey || d.Reason == DeniedChannel) {
		return "No permissions to access a " + d.Reason.String()
	}
	return d.Verbose()
}

// Verbose returns the answer of ACL DRYRUN.
func (d *Denial) Verbose() string {
	switch {
	case d.explanation != "":
		return d.explanation
	case d.Reason == DeniedAuth:
		return "invalid username-password pair or user is disabled."
	case d.Reason == DeniedCommand:
		return fmt.Sprintf("User %s has no permissions to run the '%s' command", d.User, d.Object)
	}
	return fmt.Sprintf("User %s has no permissions to access the '%s' %s", d.User, d.Object, d.Reason)
}

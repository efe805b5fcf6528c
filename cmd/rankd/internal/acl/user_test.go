package acl

import "testing"

func TestDefaultUserSurvivesStorage(t *testing.T) {
	u, err := Decode(DefaultName, Default().Encode())
	if err != nil || !u.Unrestricted() || u.String() != "user default on nopass sanitize-payload ~* &* +@all" {
		t.Fatal(u, err)
	}
}

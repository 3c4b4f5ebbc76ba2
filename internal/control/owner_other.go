//go:build !unix

package control

func ownerOfLock(string) (uid int, known bool) { return 0, false }

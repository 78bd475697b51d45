"""Makes the files and folders of a run's record with the workspace's own permissions, whatever the umask."""

import os

# Nobody else may change a record's files, since a job runs some of them.
FILE_BITS, FOLDER_BITS = 0o644, 0o3775
GROUP_BITS, OTHER_BITS = 0o070, 0o007


def match(descriptor: int, workspace: os.stat_result, bits: int) -> None:
    """Give a new file the workspace's group and, of its mode, these bits. A mount such as CIFS may allow neither."""
    mode = workspace.st_mode & bits | bits & 0o700
    try:
        os.fchown(descriptor, workspace.st_uid if os.geteuid() == 0 else -1, workspace.st_gid)
    except OSError:
        # It stays in another group, whose members get only what everybody gets.
        mode &= ~GROUP_BITS | (mode & OTHER_BITS) << 3
    try:
        os.fchmod(descriptor, mode)
    except OSError:
        return


def make_folder(path: str, workspace: os.stat_result, bits: int = FOLDER_BITS) -> bool:
    """Make a folder. False if it exists."""
    try:
        os.mkdir(path, 0o700)
    except FileExistsError:
        return False
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    match(descriptor, workspace, bits)
    os.close(descriptor)
    return True


def create_file(path: str, workspace: os.stat_result) -> int:
    """Open a new file for writing."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    match(descriptor, workspace, FILE_BITS)
    return descriptor

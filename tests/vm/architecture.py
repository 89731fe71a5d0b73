"""All that the guests need to know about a processor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Architecture:
    debian_name: str
    # As in uname -m, and in the names of compilers and emulators.
    machine: str
    elf_machine: int
    # In qemu's words.
    board: str
    cpu: str
    # The kernel writes to the first serial port, and the guest's job to the second.
    console_port: str
    output_port: str
    # qemu's arguments that connect the second port to the character device called output.
    output_device: tuple[str, ...]
    # For the kernel's command line.
    settings: str = ""

    @property
    def triplet(self) -> str:
        return f"{self.machine}-linux-gnu"


AMD64 = Architecture(
    "amd64",
    "x86_64",
    elf_machine=62,
    board="pc",
    # Byte-wise string copies and five-level page tables are slow to emulate.
    cpu="max,erms=off,fsrm=off,la57=off",
    console_port="ttyS0",
    output_port="ttyS1",
    output_device=("-serial", "chardev:output"),
    settings="no_timer_check tsc=reliable",
)
ARM64 = Architecture(
    "arm64",
    "aarch64",
    elf_machine=183,
    board="virt,gic-version=3",
    # The CPU has BTI and pointer authentication. The standard cipher for signing pointers is slow
    # to emulate, and so are long vectors. At 256 bits, SVE's registers are still wider than NEON's.
    cpu="max,pauth-impdef=on,sve-max-vq=2,sme=off",
    console_port="ttyAMA0",
    output_port="ttyS0",
    output_device=("-device", "pci-serial,chardev=output"),
)

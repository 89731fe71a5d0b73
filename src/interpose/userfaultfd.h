/* Stops our write tracker from using userfaultfd when the program does. However the program came by
 * its descriptor, its first step is the UFFDIO_API ioctl. */
#pragma once

void userfaultfd_before_ioctl(unsigned request);

flowsieve_folder(PUBLIC daemon_dataplane_ports
                 PRIVATE daemon_dataplane_ports_dpdk daemon_dataplane_ports_replay
                         daemon_dataplane_ports_tap daemon_dataplane_ports_xdp flowsieve_dpdk
                         io_capture)
